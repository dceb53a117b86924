/* Whether the token just added may stand, and whether the output ends with it. */
#ifndef REINS_VERDICT_H
#define REINS_VERDICT_H

#include "core/generation/state.h"

typedef struct {
    enum { NO_OBJECTION, BANNED_STRING, LONG_REPEAT } objection;
    int32_t from;  /* the token to rewind to, or NO_MATCH if only the fallback will do */
    int32_t start; /* the first token of a LONG_REPEAT */
    reins_finish finish;
    token_place cut; /* where the text ends, if it does */
} verdict;

/* Adds a token and judges it. Returns false if memory runs out. */
bool verdict_on(reins_generation *self, reins_token token, verdict *out);

/* Checks the text once more, as if it ended at `out->cut`. */
bool verdict_on_ending(reins_generation *self, verdict *out);

#endif
