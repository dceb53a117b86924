/* Ranges of code points, and the range that the first bytes of a character leave open. */
#ifndef REINS_ALLOW_RANGE_H
#define REINS_ALLOW_RANGE_H

#include "core/array.h"

#include <stdint.h>

enum { ASCII_MAX = 0x7F, UNICODE_MAX = 0x10FFFF };

/* Both ends belong to it. It is empty if `low` is above `high`. */
typedef struct {
    int32_t low, high;
} code_range;

typedef ARRAY(code_range) code_range_list;

static inline bool code_range_holds(code_range range, int32_t character) {
    return character >= range.low && character <= range.high;
}

/* A character as far as it is read. Zeroed, it is ready for a first byte. */
typedef struct {
    int32_t bits;
    int32_t missing; /* bytes */
    int32_t least;   /* anything lower has a shorter encoding */
} code_prefix;

/* Returns false if no character has this kind of byte here. */
static inline bool code_prefix_feed(code_prefix *self, uint8_t byte) {
    if (self->missing > 0) {
        *self = (code_prefix){self->bits << 6 | (byte & 0x3F), self->missing - 1, self->least};
        return (byte & 0xC0) == 0x80;
    }
    *self = byte < 0x80   ? (code_prefix){byte, 0, 0}
            : byte < 0xE0 ? (code_prefix){byte & 0x1F, 1, 0x80}
            : byte < 0xF0 ? (code_prefix){byte & 0x0F, 2, 0x800}
                          : (code_prefix){byte & 0x0F, 3, 0x10000};
    return (byte & 0xC0) != 0x80;
}

/* The code points whose encodings start so, surrogates among them. */
static inline code_range code_prefix_range(code_prefix self) {
    int32_t width = 1 << 6 * self.missing;
    return (code_range){MAX(self.bits * width, self.least),
                        MIN(self.bits * width + width - 1, UNICODE_MAX)};
}

#endif
