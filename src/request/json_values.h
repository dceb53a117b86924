/* Bytes and tokens as JSON values, and JSON values as text. */
#ifndef REINS_REQUEST_JSON_VALUES_H
#define REINS_REQUEST_JSON_VALUES_H

#include "core/vocab.h"

#include <jansson.h>

/* A string in which invalid bytes have become U+FFFD. */
json_t *json_of_bytes(slice bytes);

/* An array of numbers. */
json_t *json_of_piece(slice bytes);

/* Appends the value as JSON on one line, and releases it. False for NULL, or if memory runs out. */
bool json_append(buffer *to, json_t *value);

/* That one rounds numbers to a float's digits. This one keeps all, as a tool's arguments need. */
bool json_append_exact(buffer *to, json_t *value);

/* ---- Written values ----
 *
 * jansson takes ten to twenty times the size of a value's text. So the bulk of a reply is kept as
 * text, in a stand-in that may be put into other values, and that only json_append and
 * json_append_exact can write. Each function returns NULL if memory runs out. */

/* Of text that is valid JSON. */
json_t *json_written_text(slice json);

/* Of a value, which it releases. Accepts NULL. */
json_t *json_written(json_t *value);

/* A new copy of the value that a stand-in was made of. */
json_t *json_written_read(const json_t *written);

/* An array that is written as it grows. Zeroed, it is empty. */
typedef struct {
    buffer text;
    bool has_failed;
} written_array;

/* Releases the value. */
void written_array_add(written_array *self, json_t *value);

/* Gives its stand-in, and frees it. */
json_t *written_array_end(written_array *self);

/* The stand-in of an array of numbers. */
json_t *json_of_tokens(const token_list *tokens);

#endif
