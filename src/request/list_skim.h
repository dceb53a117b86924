/* A fast path for JSON lists of the usual shape. jansson takes 100 ms over the largest real list,
 * nearly all of it for numbers that are then ignored. */
#ifndef REINS_LIST_SKIM_H
#define REINS_LIST_SKIM_H

#include "core/array.h"

/* The size of the JSON string that `text` is the inside of, up to its closing quote; or all the
 * text or more, if it has none. It is plain if it has no escape or control character. */
size_t list_skim_string(slice text, bool *is_plain);

/* Appends the strings of an array whose entries are "text", ["text"] or ["text", number]. Returns
 * false on anything else, valid or not, which is then for a real parser. `json` is valid UTF-8. */
bool list_skim(slice json, string_list *entries);

#endif
