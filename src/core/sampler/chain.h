/* The samplers, in order. Each follows libllama's definition; docs/reference/sampling.md has the
 * exceptions.
 */
#ifndef REINS_CHAIN_H
#define REINS_CHAIN_H

#include "core/adjustment.h"
#include "core/sampler/mass.h"
#include "core/sampler/order.h"

/* What mirostat and adaptive-p have learnt from the tokens so far. Zeroed, they haven't begun. */
typedef struct {
    bool has_mu;
    float mu;
    float weighted_sum, total_weight;
} feedback;

/* Everything that the choice of one token depends on, besides the logits. */
typedef struct {
    const double *settings; /* SETTING_COUNT */
    const sampler_order *order;
    const adjustment_list *adjustments; /* masks and biases, which come first */
    const adjustment_list *penalties;   /* PENALTY_SAMPLERS lists */
    feedback learnt;
    uint64_t key;
} chain_input;

/* One run of the samplers over a pool. */
typedef struct {
    pool *pool;
    const chain_input *input;
    bool forced; /* by a script */
    /* libllama leaves masked tokens in its array until a sampler cuts the array short, and some
     * samplers count them. Its array would have this many entries, or as many as the pool. */
    int32_t listed;

    feedback learnt;
    enum { LEARNS_NOTHING, LEARNS_MIROSTAT, LEARNS_ADAPTIVE } learns;
    softmax judged_by; /* adaptive-p's probabilities */
} chain;

static inline float chain_setting(const chain *self, option_id id) {
    return (float)self->input->settings[id];
}

/* Narrows a freshly loaded or reset pool to the final distribution. Returns false if every token is
 * masked. */
bool chain_apply(chain *self, pool *candidates, const chain_input *input);

/* The same, and draws. Returns the slot, or NO_SLOT if every token is masked. */
int32_t chain_sample(chain *self, pool *candidates, const chain_input *input);

#endif
