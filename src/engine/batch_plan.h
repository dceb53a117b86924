/* What goes into the next pass. In this order, while there is room:
 *
 * 1. The few tokens of each job that is writing.
 * 2. One chunk of prompts, which is short if any job is writing. The oldest prompt has half of it,
 *    and the rest goes to those with the least left to read.
 * 3. Drafts.
 *
 * A job whose controls are slow sits passes out, until the others have had as much time. */
#ifndef REINS_BATCH_PLAN_H
#define REINS_BATCH_PLAN_H

#include "engine/engine.h"

/* Fills the engine's batch, and each job's `taken`, `drafted` and `logits_at`. Returns the batch's
 * size, which is 0 only if no job is running. */
int32_t batch_plan(engine *self);

#endif
