/* The entries of an option that may be repeated and may list several with commas, as llama.cpp's
 * loading flags do. */
#ifndef REINS_LLAMA_ENTRIES_H
#define REINS_LLAMA_ENTRIES_H

#include "core/options.h"
#include "core/slice.h"

/* Start with `options` and `id` set and the rest zeroed. */
typedef struct {
    const reins_options *options;
    option_id id;
    size_t next;
    slice rest;
} entry_cursor;

static inline bool entries_next(entry_cursor *cursor, slice *entry) {
    const string_list *values = &cursor->options->texts[cursor->id];
    while (!slice_split(&cursor->rest, ",", entry)) {
        if (cursor->next == string_list_count(values)) {
            return false;
        }
        cursor->rest = string_list_get(values, cursor->next++);
    }
    return true;
}

/* Cuts `entry` at the last `separator`, so that the first part may hold one. Returns false if there
 * is none, or nothing before it. */
static inline bool entry_cut(slice entry, char separator, slice *before, slice *after) {
    for (size_t at = entry.size; at-- > 1;) {
        if (entry.bytes[at] == separator) {
            *before = (slice){entry.bytes, at};
            *after = slice_from(entry, at + 1);
            return true;
        }
    }
    return false;
}

#endif
