/* The next guess of a draft that is being made, from each of its sources. */
#ifndef REINS_GENERATION_GUESSES_H
#define REINS_GENERATION_GUESSES_H

#include "core/generation/choose.h"

/* Several guesses that a source has made at once. Zeroed, it has yet to be asked. */
typedef struct {
    guess at[DRAFT_MAX];
    uint8_t origins[DRAFT_MAX];
    int32_t count, used;
    bool is_current; /* its unused guesses follow the tokens as they stand */
} proposal;

typedef struct {
    reins_generation *of;
    const float *costs;
    int32_t capacity;
    float chance;                 /* that all so far are accepted */
    int32_t taken[DRAFT_ORIGINS]; /* tokens from each */
    proposal looked_up, hinted;
} draft;

/* Each gives REINS_NO_TOKEN if it has no guess that is worth its place in the pass. */
guess guess_by_lookup(draft *self, draft_origin *origin);
guess guess_by_grammar(draft *self, draft_origin *origin);
guess guess_by_model(draft *self, choice *drawn);

/* Notes that the draft has gained this token. */
static inline void proposal_follow(proposal *self, reins_token token) {
    self->is_current =
        self->is_current && self->used < self->count && self->at[self->used++].token == token;
}

#endif
