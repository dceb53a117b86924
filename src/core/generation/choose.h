/* From the logits and what is in force to one token. */
#ifndef REINS_CHOOSE_H
#define REINS_CHOOSE_H

#include "core/generation/state.h"

typedef struct {
    bool needs_logits; /* the pool's row is partial, and the choice depends on what it lacks */
    reins_token token; /* REINS_NO_TOKEN if all are masked */
    feedback learnt;
    bool leaves_record;
} choice;

/* Draws from the pool, and lists the probabilities that the host asked for. */
bool choose(reins_generation *self, choice *out);

#endif
