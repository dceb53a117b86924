#include "cli/run/line_editor.h"

#include "cli/terminal.h"
#include "core/slice.h"
#include "core/utf8.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum { HISTORY_ENTRIES = 1000 };

struct line_editor {
    EditLine *editing;
    History *past;
    bool (*is_called_off)(void *user);
    void *user;
    int width; /* of the terminal, as libedit knows it */
    buffer text;
};

static char *prompt(EditLine *editing) {
    (void)editing;
    static char mark[] = "> ";
    return mark;
}

/* ---- The terminal ---- */

static volatile sig_atomic_t resumed;

static void note_resumption(int signal_number) {
    resumed = signal_number;
}

static void mark_pastes(bool on) {
    if (terminal_is_capable(stderr)) {
        (void)fputs(on ? "\033[?2004h" : "\033[?2004l", stderr);
    }
}

/* Off and on again, since a shell resets the terminal after Ctrl-Z. */
static void take_terminal(const line_editor *self) {
    resumed = 0;
    el_set(self->editing, EL_PREP_TERM, 0);
    el_set(self->editing, EL_PREP_TERM, 1);
    mark_pastes(true);
}

static bool has_input(int patience_ms) {
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, patience_ms) > 0;
}

/* In place of libedit's, which misses a signal that comes while it is busy with the last key.
 * Returns 1, 0 at the end of input, or -1 once reading is called off. */
static int read_key(EditLine *editing, wchar_t *key) {
    enum { GLANCE_MS = 200 };
    line_editor *self;
    el_get(editing, EL_CLIENTDATA, (void *)&self);
    for (utf8_decoder decoder = {0}; !self->is_called_off(self->user);) {
        if (resumed) {
            take_terminal(self);
            el_set(editing, EL_REFRESH);
        }
        if (self->width != terminal_width(stderr)) {
            self->width = terminal_width(stderr);
            el_resize(editing);
        }
        if (!has_input(GLANCE_MS) || self->is_called_off(self->user)) {
            continue;
        }
        uint8_t byte;
        ssize_t got = read(STDIN_FILENO, &byte, 1);
        if (got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN)) {
            return 0;
        }
        int32_t characters[2];
        int count = got > 0 ? utf8_feed(&decoder, byte, characters) : 0;
        if (count == 2) {
            el_wpush(editing, (wchar_t[]){(wchar_t)characters[1], 0});
        }
        if (count > 0) {
            *key = (wchar_t)characters[0];
            return 1;
        }
    }
    return -1;
}

/* ---- Keys ---- */

static bool is_line_end(wchar_t key) {
    return key == L'\n' || key == L'\r';
}

static unsigned char insert(EditLine *editing, const wchar_t *text) {
    return el_winsertstr(editing, text) == 0 ? CC_REFRESH : CC_ERROR;
}

static unsigned char break_line(EditLine *editing, wint_t key) {
    (void)key;
    return insert(editing, L"\n");
}

/* The key that has already arrived, or 0. A Ctrl-D from before editing began arrives as a NUL. */
static wchar_t waiting_key(EditLine *editing) {
    wchar_t key;
    if (!has_input(0) || el_wgetc(editing, &key) != 1) {
        return 0;
    }
    return key == 0 ? L'\004' : key;
}

/* The same after a line's end, of which CRLF is one. */
static wchar_t key_after(EditLine *editing, wchar_t end) {
    wchar_t next = waiting_key(editing);
    return is_line_end(next) && next != end ? waiting_key(editing) : next;
}

/* Enter sends the message, unless a backslash stands before it, or text came with it: that is a
 * paste which the terminal didn't mark. */
static unsigned char enter(EditLine *editing, wint_t key) {
    const LineInfoW *line = el_wline(editing);
    if (line->cursor == line->lastchar && line->cursor > line->buffer &&
        line->cursor[-1] == L'\\') {
        el_deletestr(editing, 1);
        return break_line(editing, key);
    }
    wchar_t next;
    while (is_line_end(next = key_after(editing, (wchar_t)key))) {
        break_line(editing, key);
    }
    if (next >= L' ' || next == L'\t') {
        el_wpush(editing, (wchar_t[]){next, 0});
        return break_line(editing, key);
    }
    /* These two are bound to libedit's own Enter, which has no name in C. */
    el_wpush(editing, (wchar_t[]){L'\030', L'\n', next, 0});
    return CC_NORM;
}

/* Takes all up to the terminal's closing mark as text. */
static unsigned char paste(EditLine *editing, wint_t key) {
    (void)key;
    static const wchar_t closing[] = L"\033[201~";
    const size_t mark = wcslen(closing);
    ARRAY(wchar_t) text = {0};
    bool is_whole = true;
    for (wchar_t next, end = 0; is_whole && el_wgetc(editing, &next) == 1;) {
        bool is_second = is_line_end(next) && end != 0 && next != end; /* of CRLF */
        end = is_line_end(next) && !is_second ? next : 0;
        is_whole = is_second || next == 0 || array_push(&text, end ? L'\n' : next);
        if (text.count >= mark && wmemcmp(text.at + text.count - mark, closing, mark) == 0) {
            text.count -= mark;
            break;
        }
    }
    unsigned char result = !is_whole || !array_push(&text, 0) ? CC_ERROR
                           : text.count > 1                   ? insert(editing, text.at)
                                                              : CC_NORM;
    array_free(&text);
    return result;
}

typedef struct {
    const char *keys, *action;
} binding;

/* What a shell's users expect, and libedit lacks. Their .editrc may change these. */
static const binding customs[] = {
    {"^R", "em-inc-search-prev"},      {"^W", "ed-delete-prev-word"}, {"^I", "ed-insert"},
    {"\\e[3~", "ed-delete-next-char"}, {"\\e[1~", "ed-move-to-beg"},  {"\\e[4~", "ed-move-to-end"},
    {"\\e[1;5C", "em-next-word"},      {"\\e[1;5D", "ed-prev-word"},  {0},
};

static const binding essentials[] = {
    {"\\n", "reins-enter"},
    {"\\r", "reins-enter"},
    {"^X\\n", "ed-newline"},
    {"\\e\\n", "reins-break"},
    {"\\e\\r", "reins-break"},
    {"\\e[200~", "reins-paste"},
    {0},
};

static void bind_all(EditLine *editing, const binding *each) {
    for (; each->keys; each++) {
        el_set(editing, EL_BIND, each->keys, each->action, NULL);
    }
}

static void bind_keys(EditLine *editing) {
    el_wset(editing, EL_ADDFN, L"reins-enter", L"Send the message", enter);
    el_wset(editing, EL_ADDFN, L"reins-break", L"Start a new line", break_line);
    el_wset(editing, EL_ADDFN, L"reins-paste", L"Take a paste", paste);
    el_set(editing, EL_EDITOR, "emacs");
    bind_all(editing, customs);
    el_source(editing, NULL);
    bind_all(editing, essentials);
}

/* ---- Reading ---- */

line_editor *line_editor_new(bool (*is_called_off)(void *user), void *user) {
    /* Like all text here, whatever the user's locale says. macOS knows only the second name. */
    if (!setlocale(LC_CTYPE, "C.UTF-8") && !setlocale(LC_CTYPE, "UTF-8")) {
        (void)setlocale(LC_CTYPE, "");
    }
    line_editor *self = calloc(1, sizeof *self);
    if (!self || !(self->past = history_init()) ||
        !(self->editing = el_init("reins", stdin, stderr, stderr))) {
        line_editor_free(self);
        return NULL;
    }
    self->is_called_off = is_called_off;
    self->user = user;
    HistEvent event;
    history(self->past, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(self->past, &event, H_SETUNIQUE, 1);
    el_set(self->editing, EL_HIST, history, self->past);
    el_set(self->editing, EL_PROMPT, prompt);
    el_set(self->editing, EL_CLIENTDATA, self);
    el_set(self->editing, EL_GETCFN, read_key);
    sigaction(SIGCONT, &(struct sigaction){.sa_handler = note_resumption, .sa_flags = SA_RESTART},
              NULL);
    bind_keys(self->editing);
    return self;
}

void line_editor_free(line_editor *self) {
    if (!self) {
        return;
    }
    if (self->editing) {
        el_end(self->editing);
    }
    if (self->past) {
        history_end(self->past);
    }
    array_free(&self->text);
    free(self);
}

line_outcome line_editor_read(line_editor *self, slice *text) {
    int count = 0;
    take_terminal(self);
    const char *line = el_gets(self->editing, &count);
    mark_pastes(false);
    /* What is typed during the answer waits for the next message, and doesn't show in between. */
    el_set(self->editing, EL_PREP_TERM, 1);
    bool is_dropped = self->is_called_off(self->user);
    if (!line || is_dropped) {
        /* Lines of the dropped message may stand below the cursor. */
        (void)fputs(terminal_is_capable(stderr) ? "\n\033[J" : "\n", stderr);
        return is_dropped ? LINE_DROPPED : LINE_END;
    }
    slice typed = slice_of(line);
    while (slice_ends_with(typed, "\n")) {
        typed.size--;
    }
    self->text.count = 0;
    if (!buffer_append(&self->text, typed.bytes, typed.size)) {
        return LINE_DROPPED;
    }
    if (!slice_is_white_space(typed)) {
        history(self->past, &(HistEvent){0}, H_ENTER, self->text.at);
    }
    *text = (slice){self->text.at, self->text.count};
    return LINE_READ;
}
