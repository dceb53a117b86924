/* The samplers that steer by what was drawn before: mirostat and adaptive-p. They keep nothing
 * themselves. What they have learnt goes in with the chain's input, and comes out for one token. */
#ifndef REINS_FEEDBACK_H
#define REINS_FEEDBACK_H

#include "core/sampler/chain.h"

void mirostat_apply(chain *self);

/* Before anything has changed the pool, and then as the last sampler. */
void adaptive_prepare(chain *self);
void adaptive_apply(chain *self);

/* What is learnt once the candidate in `slot` is drawn. A forced token teaches nothing. */
feedback feedback_after(const chain *self, int32_t slot);

#endif
