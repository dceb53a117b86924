/* Banned strings: one automaton for all of them, and finding them in text. */
#ifndef REINS_BAN_STRINGS_H
#define REINS_BAN_STRINGS_H

#include "core/automaton.h"
#include "core/bans/match.h"
#include "reins.h"

typedef struct {
    automaton finder;
    size_t count;
    bool words; /* only whole words match */
} ban_strings;

/* Compiles into a zeroed struct, which is to be freed either way. */
reins_status ban_strings_compile(ban_strings *self, const string_list *entries, bool words,
                                 reins_error *error);
void ban_strings_free(ban_strings *self);

/* Whether a valid entry is a run of fewer than four letters, which many words hold. */
bool ban_is_short_word(slice entry);

/* Reads valid `text` from `from` on, where the finder stands at `*node`, and appends the matches
 * that end in that part. Returns false if memory runs out, as the next one does. */
bool ban_strings_scan(const ban_strings *self, slice text, size_t from, uint32_t *node,
                      match_list *out);

/* Appends the further matches that there would be if the text, read up to `node`, ended here. */
bool ban_strings_at_end(const ban_strings *self, slice text, uint32_t node, match_list *out);

/* The offset from which the text, read up to `node`, could still become part of a match. */
size_t ban_strings_open_from(const ban_strings *self, slice text, uint32_t node);

#endif
