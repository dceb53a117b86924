/* Putting a pool's leading candidates in order, without sorting the rest. */
#ifndef REINS_RANK_H
#define REINS_RANK_H

#include "core/sampler/pool.h"

#include <string.h>

/* A value that at least `count` candidates reach, and few more; or the cutoff. */
float rank_bound(const pool *self, int32_t count);

/* Orders the candidates from `low` to `high`, greatest first and then by token, and counts them.
 * The order lasts until the next one. */
int32_t rank_between(pool *self, float low, float high);

/* For another order: fill `ranked` with keys, by rising slot, and sort. The greatest measure leads.
 */
static inline uint64_t rank_key(float measure, int32_t slot) {
    uint32_t bits;
    measure += 0.0F; /* -0 becomes +0 */
    memcpy(&bits, &measure, sizeof bits);
    return (uint64_t)(bits >> 31 ? bits : bits ^ INT32_MAX) << 32 | (uint32_t)slot;
}

void rank_sort(pool *self, int32_t count);

/* The slot at this place of the order. */
static inline int32_t rank_slot(const pool *self, int32_t place) {
    return (int32_t)(uint32_t)self->ranked[place];
}

static inline float rank_value(const pool *self, int32_t place) {
    return pool_value(self, rank_slot(self, place));
}

/* Drops what comes after the first `kept` of the `count` ordered candidates, and all below them. */
void rank_cut(pool *self, int32_t kept, int32_t count);

/* Keeps the `kept` leading candidates. */
void rank_keep(pool *self, int32_t kept);

#endif
