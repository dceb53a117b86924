/* What the engine gives a generation's drafters, beyond the public calls. */
#ifndef REINS_DRAFT_HOST_H
#define REINS_DRAFT_HOST_H

#include "reins.h"

/* One user's earlier replies; see memory.h. */
typedef struct draft_memory draft_memory;

/* NULL if memory runs out. */
draft_memory *draft_memory_new(void);
void draft_memory_free(draft_memory *self);

/* Lets a generation's drafters guess from it. Call it before the first draft. */
void generation_share_memory(reins_generation *generation, draft_memory *memory);

/* Adds a generation's reply to it, if its drafter is `auto`. */
void generation_remember_reply(const reins_generation *generation, draft_memory *memory);

/* What a call of its draft model costs, as a share of a pass, on top of the costs of a draft. */
void generation_set_model_cost(reins_generation *generation, float cost);

#endif
