/* Bytes and tokens as JSON values, and JSON values as text. */
#ifndef REINS_REQUEST_JSON_VALUES_H
#define REINS_REQUEST_JSON_VALUES_H

#include "core/vocab.h"

#include <jansson.h>

/* A string in which invalid bytes have become U+FFFD. */
json_t *json_of_bytes(slice bytes);

/* Both give an array of numbers. */
json_t *json_of_tokens(const token_list *tokens);
json_t *json_of_piece(slice bytes);

/* Appends the value as JSON on one line, and releases it. False for NULL, or if memory runs out. */
bool json_append(buffer *to, json_t *value);

/* That one rounds numbers to a float's digits. This one keeps all, as a tool's arguments need. */
bool json_append_exact(buffer *to, json_t *value);

#endif
