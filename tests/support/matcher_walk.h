/* What every grammar's matcher must do, checked along a random text. */
#ifndef REINS_MATCHER_WALK_H
#define REINS_MATCHER_WALK_H

#include "core/grammar/grammar.h"
#include "support/testing.h"

typedef struct {
    const reins_vocab *vocab;
    const grammar *grammar;
    int steps;
    /* If set, the walk keeps to these tokens. */
    const token_list *choices;
    /* If set, sees each position that was checked. */
    void (*visit)(void *user, const token_list *tokens, const uint32_t *words);
    void *user;
} matcher_walk;

/* Pushes, rewinds and settles at random. At each position the mask must hold exactly the tokens
 * that `filter` keeps in a fresh matcher that was fed the same tokens. */
void walk_at_random(dice *from, const matcher_walk *walk);

static inline bool mask_has(const uint32_t *words, reins_token token) {
    return words[token / 32] >> (token % 32) & 1;
}

grammar_matcher *matcher_of(const grammar *compiled);

/* Whether `filter` keeps the token. */
bool matcher_allows(grammar_matcher *matcher, reins_token token);

/* Pushes the tokens of `text` for as long as they are allowed. Returns whether all were, and an end
 * token after them. */
bool grammar_matches(const grammar *compiled, const reins_vocab *vocab, const char *text);

#endif
