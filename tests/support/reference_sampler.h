/* The sampler's slow, obvious twin: a list of every token, in doubles, sorted for each stage. */
#ifndef REINS_REFERENCE_SAMPLER_H
#define REINS_REFERENCE_SAMPLER_H

#include "core/sampler/chain.h"

typedef struct {
    reins_token token;
    double logit, probability;
    double taught; /* the probability that adaptive-p learns from */
} candidate;

typedef struct {
    ARRAY(candidate) list; /* the final distribution, most likely first */
    /* How near some decision came to going the other way, in units of the rounding that floats may
     * bring to it. Under 1, the fast path may rightly differ. */
    double margin;
    bool forced;
    feedback learnt;
} distribution;

distribution reference_distribution(const float *logits, int32_t count, const chain_input *input);

/* What is learnt once this token is drawn. */
feedback reference_feedback(const distribution *from, const chain_input *input, reins_token token);

/* REINS_NO_TOKEN if the distribution is empty. */
reins_token reference_draw(distribution *from, uint64_t key);

#endif
