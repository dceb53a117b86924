#include "engine/llama/log.h"

#include "core/slice.h"
#include "core/utf8.h"

#include <llama.h>
#include <stdarg.h>
#include <stdio.h>

enum { LOG_LINE_MAX = 400 };

static struct {
    void (*note)(const char *message);
    bool verbose;
} sink;

/* libllama logs a line in several parts, from whichever thread called it. */
static _Thread_local struct {
    char line[LOG_LINE_MAX];
    size_t size;
    enum ggml_log_level level;
    char reason[LOG_LINE_MAX];
    bool out_of_memory;
    void (*reader)(const char *line, void *user);
    void *reader_user;
} pending;

PRINTF_LIKE(1, 0) static void send_note(const char *format, va_list arguments) {
    char raw[2 * LOG_LINE_MAX];
    char printable[sizeof raw];
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    utf8_printable(raw, strlen(raw), printable, sizeof printable);
    if (sink.note) {
        sink.note(printable);
    }
}

void log_note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    send_note(format, arguments);
    va_end(arguments);
}

void log_detail(const char *format, ...) {
    if (sink.verbose) {
        va_list arguments;
        va_start(arguments, format);
        send_note(format, arguments);
        va_end(arguments);
    }
}

/* Most lines start with the name of a function, which tells a user nothing. */
static const char *without_prefixes(const char *line) {
    static const char *const prefixes[] = {
        "error loading model: ", "failed to initialize the context: ",
        "failed to apply lora adapter: ", "Warning: ", "warning: "};
    size_t name = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (memchr(line, '_', name) && slice_starts_with(slice_of(line + name), ": ")) {
        line += name + 2;
    }
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (slice_starts_with(slice_of(line), prefixes[i])) {
            line += strlen(prefixes[i]);
        }
    }
    return line;
}

static void keep_error(const char *line) {
    if (pending.reason[0] == '\0') {
        (void)snprintf(pending.reason, sizeof pending.reason, "%s", without_prefixes(line));
    }
    if (strstr(line, "to allocate") || strstr(line, "bad_alloc") || strstr(line, "Cannot alloc")) {
        pending.out_of_memory = true;
    }
}

/* These warnings mean that an option the user gave has no effect. */
static bool user_should_know(const char *line) {
    return strstr(line, "failed to mlock") || strstr(line, "Bad metadata override");
}

static void end_line(void) {
    pending.line[pending.size] = '\0';
    if (pending.size == 0) {
        return;
    }
    pending.size = 0;
    if (pending.reader) {
        pending.reader(pending.line, pending.reader_user);
        return;
    }
    if (pending.level == GGML_LOG_LEVEL_ERROR) {
        keep_error(pending.line);
    }
    if (sink.verbose) {
        log_note("%s", pending.line);
    } else if (pending.level == GGML_LOG_LEVEL_WARN && user_should_know(pending.line)) {
        log_note("%s", without_prefixes(pending.line));
    }
}

void log_receive(enum ggml_log_level level, const char *text, void *user) {
    (void)user;
    if (level != GGML_LOG_LEVEL_CONT && level != pending.level) {
        end_line();
        pending.level = level;
    }
    for (; *text != '\0'; text++) {
        if (*text == '\n') {
            end_line();
        } else if (pending.size + 1 < sizeof pending.line) {
            pending.line[pending.size++] = *text;
        }
    }
}

void log_start(void (*note)(const char *message), bool verbose) {
    sink.note = note;
    sink.verbose = verbose;
    llama_log_set(log_receive, NULL);
}

void log_divert(void (*reader)(const char *line, void *user), void *user) {
    end_line();
    pending.reader = reader;
    pending.reader_user = user;
}

void log_forget(void) {
    pending.reason[0] = '\0';
    pending.out_of_memory = false;
}

const char *log_reason(void) {
    end_line();
    return pending.reason[0] != '\0' ? pending.reason : "libllama gave no reason";
}

bool log_ran_out_of_memory(void) {
    end_line();
    return pending.out_of_memory;
}
