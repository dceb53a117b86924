/* suffix and auto: the earlier places that end as the text does vote on each next token.
 *
 * For suffix, only those with the longest match vote. For auto all do, and it also follows edits:
 * it keeps the trail of the last copy, and expects an edit that was made to be made again. */
#ifndef REINS_DRAFT_SUFFIX_H
#define REINS_DRAFT_SUFFIX_H

#include "core/draft/config.h"
#include "core/draft/edits.h"
#include "core/draft/odds.h"

/* Zeroed, it has seen nothing. */
typedef struct {
    bool past_prompt;
    int32_t learnt; /* tokens */
    odds_model model;
    float form; /* the recent share of tokens that it guessed */
    copy_trail last;
    edit_list edits;
} suffix_drafter;

/* Checks each newly settled token against what would have been guessed. */
bool suffix_learn(suffix_drafter *self, const draft_config *config, history *past, int32_t settled);

/* Writes at most `limit` guesses, and returns how many. */
int32_t suffix_draft(const suffix_drafter *self, const draft_config *config, const history *past,
                     guess *out, int32_t limit);

#endif
