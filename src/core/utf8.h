/* Bytes to characters, where tokens may cut a character anywhere and a model may write any byte. */
#ifndef REINS_UTF8_H
#define REINS_UTF8_H

#include "core/array.h"

#include <stdint.h>

enum { UTF8_REPLACEMENT = 0xFFFD, UTF8_MAX = 4 };

/* The bytes so far of an unfinished character. Zeroed, it is between characters. */
typedef struct {
    uint8_t bytes[UTF8_MAX - 1];
    uint8_t count;
} utf8_decoder;

/* Takes one byte and writes the 0 to 2 characters that it finishes. Each maximal invalid sequence
 * gives one U+FFFD, as the Unicode standard recommends. */
int utf8_feed(utf8_decoder *decoder, uint8_t byte, int32_t characters[2]);

/* Gives up an unfinished character. Returns whether there was one, which stands for a U+FFFD. */
bool utf8_flush(utf8_decoder *decoder);

/* Appends the characters that `bytes` finish, and with `flush` gives up an unfinished one. Leaves
 * room for a NUL. Returns false, with nothing changed, if memory runs out. */
bool utf8_append(buffer *to, utf8_decoder *decoder, slice bytes, bool flush);

/* The offset of the first byte that is not part of a valid character, or `size`. */
size_t utf8_valid_prefix(const char *bytes, size_t size);

/* In valid text: the character at `*offset`, which moves past it; the one before, likewise. */
int32_t utf8_next(const char *bytes, size_t *offset);
int32_t utf8_previous(const char *bytes, size_t *offset);

/* Returns the character's size. */
size_t utf8_encode(int32_t character, char out[UTF8_MAX]);

size_t utf8_length(const char *bytes, size_t size);

/* Copies what fits into `out` as a C string, with control characters and invalid bytes escaped. */
void utf8_printable(const char *bytes, size_t size, char *out, size_t capacity);

#endif
