/* Whether the token just added may stand, and whether the output ends with it. */
#ifndef REINS_VERDICT_H
#define REINS_VERDICT_H

#include "core/generation/state.h"

enum { NO_MATCH = -1 };

typedef enum {
    NO_OBJECTION,
    BANNED_TEXT,
    LONG_REPEAT,
    MISPLACED_TAG, /* one that the budget or the grammar rules out */
    NO_WAY_ON,     /* every token after it is masked */
} objection_kind;

typedef struct {
    objection_kind objection;
    int32_t from;        /* the token to rewind to, or NO_MATCH if only the fallback will do */
    int32_t first, last; /* the tokens that the objection is to */
    reins_finish finish;
    token_place cut; /* where the text ends, if it does */
} verdict;

/* Adds a token and judges it. The text of a match is left in the generation's `match`. All here
 * return false as generation_push does. */
bool verdict_on(reins_generation *self, reins_token token, verdict *out);

/* Checks the text once more, as if it ended at `out->cut`. */
bool verdict_on_ending(reins_generation *self, verdict *out);

/* For an objection that is about to be rewound. If that is the last rewind allowed, and would leave
 * an undecided match behind, the match becomes the objection. Otherwise the fallback would find it
 * after every token, and mask them all. */
bool verdict_widen_last_rewind(reins_generation *self, verdict *out);

/* Whether the text of the first `length` tokens could be the whole output. */
bool verdict_could_end(reins_generation *self, int32_t length, bool *could);

static inline bool verdict_may_rewind_to(const reins_generation *self, int32_t position) {
    return position >= self->record.released && self->record.rewinds < self->config.rewind_limit;
}

#endif
