/* What the program tells its user: messages on standard error, and results on standard output. */
#ifndef REINS_REPORT_H
#define REINS_REPORT_H

#include "core/array.h"
#include "core/error.h"

#include <jansson.h>
#include <stdio.h>

/* One line on standard error. Control characters in it are escaped. */
PRINTF_LIKE(1, 2) void report(const char *format, ...);
void report_note(const char *message);

/* From now on a line that standard error can't take at once is dropped, and later counted. */
void report_never_wait(void);

/* A line that the next one replaces, and any other report erases. Only a terminal gets it. */
PRINTF_LIKE(1, 2) void report_progress(const char *format, ...);
void report_progress_end(void);

/* An error or a warning, as `file:line:column: error: message` where it has a place in `file`. */
void report_finding(FILE *to, const char *file, const reins_error *finding);

/* For an error that has been reported: keeps the status, and empties the message. */
reins_status already_reported(reins_error *error, reins_status status);

/* A model's text. On a terminal, control characters other than newline and tab
 * are shown and not obeyed. */
void print_model_text(FILE *to, slice text);

/* A measured figure, to three decimals. */
json_t *figure_of(double value);

/* A reins_trace_sink that writes JSON Lines to the FILE that `file` is. */
void write_event(void *file, const char *json, size_t size);

/* A whole number of an event, or 0. */
static inline int number_in(const json_t *event, const char *key) {
    return (int)json_integer_value(json_object_get(event, key));
}

/* Prints a value on one line of standard output, and releases it. */
reins_status print_json(json_t *value, reins_error *error);

/* Fails if anything written to `file` was lost. */
reins_status check_written(FILE *file, const char *name, reins_error *error);

#endif
