/* The smallest parts of GBNF's text: space, names, numbers and characters. */
#ifndef REINS_GBNF_SCANNER_H
#define REINS_GBNF_SCANNER_H

#include "core/array.h"
#include "core/error.h"

typedef struct {
    slice source; /* valid UTF-8 without NUL, once scanner_check_text has passed */
    size_t at;
    reins_error *error;
} scanner;

/* Reports a mistake at an offset of the source. */
#define scanner_fail(self, offset, ...)                                                            \
    (scanner_report(self, offset, __VA_ARGS__), REINS_ERROR_INPUT)
PRINTF_LIKE(3, 4)
void scanner_report(const scanner *self, size_t offset, const char *format, ...);

/* Reports that `what` should have stood here, and what does. */
reins_status scanner_expected(const scanner *self, const char *what);

reins_status scanner_check_text(const scanner *self);

/* NUL past the end. */
static inline char scanner_peek(const scanner *self, size_t ahead) {
    return (char)(self->at + ahead < self->source.size ? self->source.bytes[self->at + ahead] : 0);
}

static inline bool scanner_at_line_end(const scanner *self) {
    char next = scanner_peek(self, 0);
    return next == '\0' || next == '\n' || next == '\r';
}

/* Moves past `text` if it stands here. */
bool scanner_take(scanner *self, const char *text);

/* Skips blanks and comments. */
void scanner_skip_space(scanner *self, bool across_lines);

/* Empty if none stands here. */
slice scanner_name(scanner *self);

/* Returns false if none stands here. Larger numbers read as INT32_MAX. */
bool scanner_number(scanner *self, int32_t *number);

/* A character or an escape, in a string or a class. Not to be called at the end of the source. */
reins_status scanner_character(scanner *self, int32_t *character);

#endif
