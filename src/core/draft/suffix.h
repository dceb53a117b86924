/* suffix and auto: copy from the earlier place that ends most like the text. */
#ifndef REINS_DRAFT_SUFFIX_H
#define REINS_DRAFT_SUFFIX_H

#include "core/draft/config.h"
#include "core/draft/guess.h"
#include "core/repetition/history.h"

enum { MATCH_MAX = 32 };

/* Zeroed, it has seen nothing. */
typedef struct {
    bool past_prompt;
    int32_t learnt;
    int32_t tried[MATCH_MAX + 1], right[MATCH_MAX + 1]; /* by the length of the match */
} suffix_drafter;

/* Checks each newly settled token against what would have been guessed. */
bool suffix_learn(suffix_drafter *self, const draft_config *config, history *past, int32_t settled);

/* Writes at most `limit` guesses, and returns how many. */
int32_t suffix_draft(const suffix_drafter *self, const draft_config *config, const history *past,
                     guess *out, int32_t limit);

#endif
