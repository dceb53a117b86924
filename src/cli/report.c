#include "cli/report.h"

#include "core/slice.h"
#include "core/utf8.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <unistd.h>

enum { LINE_BYTES = 2048 };

static void put_printable(FILE *to, slice text) {
    char shown[LINE_BYTES];
    utf8_printable(text.bytes, text.size, shown, sizeof shown);
    (void)fputs(shown, to);
}

void report(const char *format, ...) {
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    char shown[LINE_BYTES];
    utf8_printable(line, strlen(line), shown, sizeof shown);
    /* In one call, since the server's threads report side by side. */
    (void)fprintf(stderr, "reins: %s\n", shown);
}

void report_note(const char *message) {
    report("%s", message);
}

void report_finding(FILE *to, const char *file, const reins_error *finding) {
    bool placed = finding->line > 0 && file;
    put_printable(to, slice_of(placed ? file : "reins"));
    if (placed) {
        (void)fprintf(to, ":%d:%d", finding->line, finding->column);
    }
    (void)fprintf(to, ": %s: %s\n", finding->status == REINS_OK ? "warning" : "error",
                  finding->message);
}

void print_model_text(FILE *to, slice text) {
    bool terminal = isatty(fileno(to));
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
}

json_t *figure_of(double value) {
    return json_real(round(value * 1e3) / 1e3);
}

void write_event(void *file, const char *json, size_t size) {
    (void)fwrite(json, 1, size, file);
    (void)fputc('\n', file);
}

reins_status print_json(json_t *value, reins_error *error) {
    if (!value) {
        return error_memory(error);
    }
    (void)json_dumpf(value, stdout, JSON_REAL_PRECISION(6));
    (void)putchar('\n');
    json_decref(value);
    return check_written(stdout, "the output", error);
}

reins_status check_written(FILE *file, const char *name, reins_error *error) {
    if (fflush(file) != 0 || ferror(file)) {
        return error_failed(error, "can't write %s: %s", name, strerror(errno));
    }
    return REINS_OK;
}
