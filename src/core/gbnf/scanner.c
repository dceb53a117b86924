#include "core/gbnf/scanner.h"

#include "core/slice.h"
#include "core/utf8.h"

#include <stdarg.h>
#include <stdio.h>

enum { SOURCE_BYTES_MAX = 32 << 20 };

void scanner_report(const scanner *self, size_t offset, const char *format, ...) {
    const char *text = self->source.bytes;
    int32_t line = 1;
    size_t line_start = 0;
    for (size_t at = 0; at < offset; at++) {
        if (text[at] == '\n' || (text[at] == '\r' && (at + 1 == offset || text[at + 1] != '\n'))) {
            line++;
            line_start = at + 1;
        }
    }
    char message[sizeof self->error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int32_t column = (int32_t)utf8_length(text + line_start, offset - line_start) + 1;
    error_write(self->error, REINS_ERROR_INPUT, line, column, "%s", message);
}

reins_status scanner_expected(const scanner *self, const char *what) {
    if (scanner_at_line_end(self)) {
        return scanner_fail(self, self->at, "expected %s before the end of the line", what);
    }
    size_t end = self->at;
    utf8_next(self->source.bytes, &end);
    return scanner_fail(self, self->at, "expected %s, not `%.*s`", what, (int)(end - self->at),
                        self->source.bytes + self->at);
}

reins_status scanner_check_text(const scanner *self) {
    slice text = self->source;
    if (text.size > SOURCE_BYTES_MAX) {
        return scanner_fail(self, 0, "the grammar is larger than %d MiB", SOURCE_BYTES_MAX >> 20);
    }
    size_t valid = strnlen(text.bytes, utf8_valid_prefix(text.bytes, text.size));
    return valid == text.size ? REINS_OK
                              : scanner_fail(self, valid, "byte 0x%02X is not UTF-8 text",
                                             (uint8_t)text.bytes[valid]);
}

bool scanner_take(scanner *self, const char *text) {
    bool found = slice_starts_with(slice_from(self->source, self->at), text);
    self->at += found ? strlen(text) : 0;
    return found;
}

void scanner_skip_space(scanner *self, bool across_lines) {
    for (bool in_comment = false; self->at < self->source.size; self->at++) {
        char next = scanner_peek(self, 0);
        bool ends_line = scanner_at_line_end(self);
        in_comment = !ends_line && (in_comment || next == '#');
        if (ends_line ? !across_lines : !in_comment && next != ' ' && next != '\t') {
            return;
        }
    }
}

/* From 0 to 35 for an ASCII digit or letter, else -1. */
static int digit_value(char c) {
    return c >= '0' && c <= '9'   ? c - '0'
           : c >= 'a' && c <= 'z' ? c - 'a' + 10
           : c >= 'A' && c <= 'Z' ? c - 'A' + 10
                                  : -1;
}

static bool take_digit(scanner *self, int base, int64_t *value) {
    int digit = digit_value(scanner_peek(self, 0));
    if (digit < 0 || digit >= base) {
        return false;
    }
    *value = MIN(*value * base + digit, INT32_MAX);
    self->at++;
    return true;
}

static bool is_in_names(char c) {
    return digit_value(c) >= 0 || c == '-' || c == '_';
}

slice scanner_name(scanner *self) {
    size_t start = self->at;
    while (is_in_names(scanner_peek(self, 0))) {
        self->at++;
    }
    return (slice){self->source.bytes + start, self->at - start};
}

bool scanner_number(scanner *self, int32_t *number) {
    bool found = false;
    for (int64_t value = 0; take_digit(self, 10, &value); found = true) {
        *number = (int32_t)value;
    }
    return found;
}

static reins_status read_code_point(scanner *self, int digits, int32_t *character) {
    size_t start = self->at - 2;
    const char *escape = self->source.bytes + start;
    int64_t value = 0;
    for (int i = 0; i < digits; i++) {
        if (!take_digit(self, 16, &value)) {
            return scanner_fail(self, start, "%.2s needs %d hexadecimal digits", escape, digits);
        }
    }
    if (value > 0x10FFFF) {
        return scanner_fail(self, start, "%.10s is past the last character, U+10FFFF", escape);
    }
    *character = (int32_t)value;
    return REINS_OK;
}

reins_status scanner_character(scanner *self, int32_t *character) {
    static const char escaped[] = "nrt\\\"[]-";
    static const char meant[] = "\n\r\t\\\"[]-";
    if (!scanner_take(self, "\\")) {
        *character = utf8_next(self->source.bytes, &self->at);
        return REINS_OK;
    }
    char letter = scanner_peek(self, 0);
    int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    const char *known = letter != '\0' ? strchr(escaped, letter) : NULL;
    if (!known && digits == 0) {
        return scanner_expected(self, "one of n r t x u U \\ \" [ ] - after the backslash");
    }
    self->at++;
    if (!known) {
        return read_code_point(self, digits, character);
    }
    *character = (uint8_t)meant[known - escaped];
    return REINS_OK;
}
