/* The samplers, in order. Each follows libllama's definition. */
#ifndef REINS_CHAIN_H
#define REINS_CHAIN_H

#include "core/adjustment.h"
#include "core/options.h"
#include "core/sampler/pool.h"

/* Everything that the choice of one token depends on, besides the logits. */
typedef struct {
    const double *settings; /* SETTING_COUNT */
    const adjustment_list *adjustments;
    uint64_t key;
} chain_input;

/* Narrows a freshly loaded or reset pool to the final distribution. Returns false if every token is
 * masked. */
bool chain_apply(pool *candidates, const chain_input *input);

/* The same, and draws. Returns REINS_NO_TOKEN if every token is masked. */
reins_token chain_sample(pool *candidates, const chain_input *input);

#endif
