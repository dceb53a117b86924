/* The form in which banned strings and text are compared: case-folded UTF-8 with straight quotes.
 *
 * To match whole words only, both sides also get a byte that UTF-8 never uses at each edge of a
 * word, so "cat" becomes START c a t END and the same automaton serves. */
#ifndef REINS_FOLD_H
#define REINS_FOLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FOLD_WORD_START = 0xFE, FOLD_WORD_END = 0xFF, FOLD_MAX = 20 };

typedef struct {
    uint8_t bytes[FOLD_MAX];
    size_t size;
} folded;

/* Folds the character at `*offset` of valid text, after the edge before it, and moves past it. */
void fold_next(const char *text, size_t *offset, bool words, folded *out);

/* Whether the text's last character is part of a word, which then ends with the text. */
bool fold_ends_in_word(const char *text, size_t size);

/* The offset of the character that holds the last `count` folded bytes before `offset`. */
size_t fold_step_back(const char *text, size_t offset, bool words, ptrdiff_t count);

/* Letters, marks and digits, and `_`. Scripts that put no spaces between words have none. */
bool is_word_character(int32_t character);

#endif
