/* Finds runs of words and openings that the assistant's last replies already have.
 * docs/reference/loops.md has the definition. */
#ifndef REINS_WORD_REUSE_H
#define REINS_WORD_REUSE_H

#include "core/adjustment.h"
#include "core/words/cursor.h"

typedef struct {
    int32_t words, opening; /* how many are banned; 0 is off */
    int32_t replies;
} reuse_config;

static inline reuse_config reuse_config_of(const reins_options *options) {
    return (reuse_config){options_int(options, OPT_ban_reuse_words),
                          options_int(options, OPT_ban_reuse_opening),
                          options_int(options, OPT_ban_reuse_replies)};
}

static inline bool reuse_is_on(const reuse_config *self) {
    return (self->words > 0 || self->opening > 0) && self->replies > 0;
}

#define REUSE_NEEDS_HEADER                                                                         \
    "ban_reuse_words and ban_reuse_opening can't tell where replies start; set reply_header to "   \
    "the text that starts the assistant's turn"

typedef struct {
    reuse_config config;
    const word_cursor *text;
    int32_t earliest; /* the first token that a rewind can reach */
    bool can_rewind;  /* the next token */
} reuse_search;

/* Indexes of words. */
typedef struct {
    int32_t first, blamed;
} reuse_match;

/* Whether the word at `end` completes a reuse that a rewind can undo. */
bool reuse_find(const reuse_search *self, int32_t end, reuse_match *out);

/* The first word that may yet turn out to start a reuse. The count of words if there is none. */
int32_t reuse_open_word(const reuse_search *self);

/* Appends masks for the tokens that would start the last word of a reuse, after the words up to the
 * last one. A token that is only part of that word may start others too, so it is masked only if no
 * rewind could take it back. Returns false if memory runs out. */
bool reuse_masks(const reuse_search *self, adjustment_index *index, adjustment_list *out);

#endif
