/* What depends on all of a pool's candidates at once: sums, and the cut at a share of the mass. */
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
    double total;
    double entropy; /* in nats */
} softmax;

softmax mass_softmax(pool *self);

double mass_probability(const pool *self, const softmax *of, float value);

/* The value of a candidate with this probability. */
float mass_value_at(const pool *self, const softmax *of, double probability);

/* Keeps the fewest leading candidates whose probabilities reach `share`. */
void mass_keep(pool *self, double share);

#endif
