/* What depends on all of a pool's candidates at once: sums, and cuts at a share of the mass. */
#ifndef REINS_MASS_H
#define REINS_MASS_H

#include "core/sampler/pool.h"

typedef struct {
    int32_t count;
    double deviation; /* of the logits */
} pool_spread;

pool_spread mass_spread(pool *self);

/* The softmax of the logits. A candidate's weight is e^(its logit - the top logit). */
typedef struct {
    float top; /* as a value */
    float scale;
    double total;
    double entropy; /* in nats */
} softmax;

softmax mass_softmax(pool *self);

/* At most the softmax's total, from the blocks' maxima alone. */
double mass_floor(const pool *self);

double mass_probability(const softmax *of, float value);
double mass_logprob(const softmax *of, float value);

/* The value of a candidate with this probability. */
float mass_value_at(const softmax *of, double probability);

/* Each keeps at least `least` candidates, and at least one. */

/* Top-p: the fewest leading candidates whose probabilities reach `share`. */
void mass_keep(pool *self, double share, int32_t least);

/* Typical (Meister et al. 2022): the same, taking first those whose surprise is nearest the
 * entropy. */
void mass_keep_typical(pool *self, double share, int32_t least);

/* Tail-free (Bricken 2019): those before the sorted probabilities have done `share` of their
 * bending, as measured by their second differences. */
void mass_keep_before_tail(pool *self, double share, int32_t least);

#endif
