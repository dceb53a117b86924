/* Reads JSON as clients write it, where jansson is stricter than they are. */
#ifndef REINS_JSON_TEXT_H
#define REINS_JSON_TEXT_H

#include "core/array.h"

#include <jansson.h>

/* As json_loadb, for any value, and NUL is allowed in strings. An integer that 64 bits can't hold
 * becomes a real, and half a surrogate pair U+FFFD: JavaScript writes both. */
json_t *json_text_read(slice text, size_t flags, json_error_t *fault);

/* Appends the text with those two mended. Returns false if memory runs out. */
bool json_text_mend(slice text, buffer *out);

/* The object that this text starts, with whatever is unfinished closed or left out. NULL if it is
 * no such start. */
json_t *json_text_read_cut(slice text);

#endif
