/* When a job drafts, and what its drafter is told that tokens cost. */
#ifndef REINS_DRAFT_POLICY_H
#define REINS_DRAFT_POLICY_H

#include "engine/engine.h"

/* Guesses at the tokens that follow the job's, up to `room` of them, for a pass that has `jobs`
 * jobs in all. Returns how many. */
int32_t draft_policy_guess(engine *self, job *from, int32_t jobs, int32_t room,
                           reins_token tokens[DRAFT_MAX]);

#endif
