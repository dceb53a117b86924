#include "cli/report.h"

#include "cli/terminal.h"
#include "core/slice.h"
#include "core/utf8.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

enum { LINE_BYTES = 2048 };

static void put_printable(FILE *to, slice text) {
    char shown[LINE_BYTES];
    utf8_printable(text.bytes, text.size, shown, sizeof shown);
    (void)fputs(shown, to);
}

/* The columns that a line of progress takes on the screen. */
static atomic_int progress_width;

void report_progress(const char *format, ...) {
    if (!is_terminal(stderr)) {
        return;
    }
    char line[80];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    int screen = terminal_width(stderr); /* a line that wraps can't be erased */
    int most = screen > 1 ? screen - 1 : (int)sizeof line;
    progress_width = fprintf(stderr, "\r%-*.*s", progress_width, most, line) - 1;
}

void report_progress_end(void) {
    int width = atomic_exchange(&progress_width, 0);
    if (width > 0) {
        (void)fprintf(stderr, "\r%*s\r", width, "");
    }
}

static struct {
    pthread_mutex_t lock; /* the server's threads report side by side */
    bool never_waits;
    long dropped; /* lines, since the last that was written */
} reports = {.lock = PTHREAD_MUTEX_INITIALIZER};

void report_never_wait(void) {
    pthread_mutex_lock(&reports.lock);
    reports.never_waits = true;
    pthread_mutex_unlock(&reports.lock);
}

/* A pipe that polls as writable takes PIPE_BUF bytes, which on Linux is more than is written here.
 */
static void write_line(const char *line) {
    pthread_mutex_lock(&reports.lock);
    if (reports.never_waits && poll(&(struct pollfd){STDERR_FILENO, .events = POLLOUT}, 1, 0) < 1) {
        reports.dropped++;
    } else if (reports.dropped > 0) {
        (void)fprintf(stderr, "reins: %ld lines were dropped, as nobody read them\nreins: %s\n",
                      reports.dropped, line);
        reports.dropped = 0;
    } else {
        (void)fprintf(stderr, "reins: %s\n", line);
    }
    pthread_mutex_unlock(&reports.lock);
}

void report(const char *format, ...) {
    report_progress_end();
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char shown[LINE_BYTES];
    utf8_printable(line, strlen(line), shown, sizeof shown);
    write_line(shown);
}

void report_note(const char *message) {
    report("%s", message);
}

void report_finding(FILE *to, const char *file, const reins_error *finding) {
    report_progress_end();
    bool placed = finding->line > 0 && file;
    put_printable(to, slice_of(placed ? file : "reins"));
    if (placed) {
        (void)fprintf(to, ":%d:%d", finding->line, finding->column);
    }
    (void)fprintf(to, ": %s: %s\n", finding->status == REINS_OK ? "warning" : "error",
                  finding->message);
}

reins_status already_reported(reins_error *error, reins_status status) {
    *error = (reins_error){.status = status};
    return status;
}

/* A stream remembers only that a write has failed, and `errno` soon changes. So the cause is noted
 * after each write of a text or an event, for check_written. */
static struct {
    FILE *file;
    int cause;
} lost_write;

static void note_loss(FILE *file) {
    if (ferror(file) && !lost_write.file) {
        lost_write.file = file;
        lost_write.cause = errno;
    }
}

void print_model_text(FILE *to, slice text) {
    bool terminal = is_terminal(to);
    for (size_t at = 0; terminal && at < text.size;) {
        size_t start = at;
        int32_t character = utf8_next(text.bytes, &at);
        if (character == '\n' || character == '\t') {
            (void)fputc(character, to);
        } else {
            put_printable(to, (slice){text.bytes + start, at - start});
        }
    }
    if (!terminal) {
        (void)fwrite(text.bytes, 1, text.size, to);
    }
    (void)fflush(to);
    note_loss(to);
}

json_t *figure_of(double value) {
    return json_real(round(value * 1e3) / 1e3);
}

void write_event(void *file, const char *json, size_t size) {
    /* JSON may hold U+0080 to U+009F as they are, and some terminals obey them. */
    slice rest = {json, size};
    for (const char *lead; (lead = memchr(rest.bytes, 0xC2, rest.size));) {
        size_t before = (size_t)(lead - rest.bytes);
        bool is_control = (uint8_t)lead[1] < 0xA0;
        (void)fwrite(rest.bytes, 1, is_control ? before : before + 2, file);
        if (is_control) {
            (void)fprintf(file, "\\u%04X", (uint8_t)lead[1]);
        }
        rest = slice_from(rest, before + 2);
    }
    (void)fwrite(rest.bytes, 1, rest.size, file);
    (void)fputc('\n', file);
    note_loss(file);
}

reins_status print_json(json_t *value, reins_error *error) {
    char *text = json_dumps(value, JSON_REAL_PRECISION(8)); /* as the server does */
    json_decref(value);
    if (!text) {
        return error_memory(error);
    }
    write_event(stdout, text, strlen(text));
    free(text);
    return check_written(stdout, "the output", error);
}

reins_status check_written(FILE *file, const char *name, reins_error *error) {
    if (fflush(file) != 0 || ferror(file)) {
        return error_failed(error, "can't write %s: %s", name,
                            strerror(file == lost_write.file ? lost_write.cause : errno));
    }
    return REINS_OK;
}
