#include "core/allow/syntax.h"

#include "core/adjustment.h"
#include "core/error.h"
#include "core/number.h"
#include "core/slice.h"

#include <math.h>

/* Cuts `*text` before the first `mark`, and puts what follows the mark in `*after`. */
static bool cut_at(slice *text, const char *mark, slice *after) {
    const char *found = memmem(text->bytes, text->size, mark, strlen(mark));
    if (found) {
        size_t size = (size_t)(found - text->bytes);
        *after = slice_trim(slice_from(*text, size + strlen(mark)));
        *text = slice_trim((slice){text->bytes, size});
    }
    return found != NULL;
}

static int digit_value(char c) {
    return c >= '0' && c <= '9'   ? c - '0'
           : c >= 'a' && c <= 'f' ? c - 'a' + 10
           : c >= 'A' && c <= 'F' ? c - 'A' + 10
                                  : INT8_MAX;
}

static bool has_hex_prefix(slice text) {
    slice prefix = {text.bytes, MIN(text.size, 2)};
    return slice_is_name(prefix, slice_of("0x")) || slice_is_name(prefix, slice_of("U+"));
}

/* Any number past Unicode's end is read as the first such. */
static reins_status read_code_point(slice text, int32_t *value, reins_error *error) {
    int base = has_hex_prefix(text) ? 16 : 10;
    slice digits = slice_from(text, base == 16 ? 2 : 0);
    /* 0400 was copied from a code chart, and doesn't mean four hundred. */
    bool valid = digits.size == 1 || (digits.size > 1 && (base == 16 || digits.bytes[0] != '0'));
    *value = 0;
    for (size_t i = 0; valid && i < digits.size; i++) {
        valid = digit_value(digits.bytes[i]) < base;
        *value = MIN(*value * base + digit_value(digits.bytes[i]), UNICODE_MAX + 1);
    }
    return valid ? REINS_OK
                 : error_input(error, "\"%.*s\" is not a code point, such as 1024, 0x400 or U+0400",
                               EXCERPT(text.bytes, text.size));
}

static reins_status read_range(slice low, code_range *range, reins_error *error) {
    slice high = low;
    cut_at(&low, "..", &high);
    TRY(low.size > 0 ? read_code_point(low, &range->low, error) : REINS_OK);
    /* ik_llama.cpp spells an open end as -1. */
    bool open = high.size == 0 || (high.size == 2 && slice_starts_with(high, "-1"));
    TRY(open ? REINS_OK : read_code_point(high, &range->high, error));
    range->high = MIN(range->high, UNICODE_MAX);
    if (range->low > UNICODE_MAX) {
        return error_input(error, "Unicode ends at U+10FFFF");
    }
    return range->low <= range->high ? REINS_OK : error_input(error, "LOW is above HIGH");
}

static reins_status read_bias(slice text, float *bias, reins_error *error) {
    double value;
    if (!number_parse(text, &value) || (fabs(value) > BIAS_LIMIT && value != -INFINITY)) {
        return error_input(error, "the bias must be a number within ±1e12, or -inf, not \"%.*s\"",
                           EXCERPT(text.bytes, text.size));
    }
    *bias = (float)value;
    return REINS_OK;
}

static bool is_range(slice text) {
    return text.size == 0 || digit_value(text.bytes[0]) < 10 || has_hex_prefix(text) ||
           slice_contains(text, slice_of(".."));
}

reins_status allow_syntax_read(allow_syntax *self, slice text, reins_error *error) {
    *self = (allow_syntax){.range = {0, UNICODE_MAX}, .script = slice_of("")};
    text = slice_trim(text);
    slice bias;
    if (cut_at(&text, ":", &bias)) {
        TRY(read_bias(bias, &self->bias, error));
    } else if (text.size == 0) {
        return error_input(error, "it is blank");
    }
    bool has_comma = cut_at(&text, ",", &self->script);
    if (is_range(text)) {
        TRY(read_range(text, &self->range, error));
    } else if (!has_comma) {
        self->script = text;
    } else {
        return error_input(error, "a rule is [LOW..HIGH][,SCRIPT][:BIAS], with one script");
    }
    if (slice_is_name(self->script, slice_of("ascii"))) {
        self->script.size = 0;
        self->range.high = MIN(self->range.high, ASCII_MAX);
    }
    return self->range.low <= self->range.high ? REINS_OK
                                               : error_input(error, "ASCII ends at U+007F");
}
