/* Whether the token just added may stand, and whether the output ends with it. */
#ifndef REINS_VERDICT_H
#define REINS_VERDICT_H

#include "core/generation/state.h"

typedef struct {
    int32_t banned_from; /* the token in which a banned string starts, or NO_MATCH */
    reins_finish finish;
    token_place cut; /* where the text ends, if it does */
} verdict;

/* Adds a token and judges it. Returns false if memory runs out. */
bool verdict_on(reins_generation *self, reins_token token, verdict *out);

/* Checks the text once more, as if it ended at `out->cut`. */
bool verdict_on_ending(reins_generation *self, verdict *out);

#endif
