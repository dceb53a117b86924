#include "core/sampler/mass.h"

#include "core/array.h"
#include "core/sampler/rank.h"

#include <math.h>

/* Four million tokens this far under the top weigh less than a float's rounding of its weight. */
#define NEGLIGIBLE_NATS 32.0F

static lens lens_of(pool *self) {
    pool_need_all(self);
    return (lens){self->cutoff, pool_top(self), self->scale};
}

static int32_t weighty_blocks(pool *self, const lens *view) {
    return pool_blocks_from(self,
                            fmaxf(view->cutoff, view->origin - NEGLIGIBLE_NATS / view->scale));
}

static double add_lanes(const double lanes[LANES]) {
    double sum = 0;
    for (int lane = 0; lane < LANES; lane++) {
        sum += lanes[lane];
    }
    return sum;
}

pool_spread mass_spread(pool *self) {
    lens view = lens_of(self);
    lane_sums sums = {0};
    int32_t blocks = pool_blocks_from(self, view.cutoff);
    for (int32_t i = 0; i < blocks; i++) {
        self->kernels->moments(self->grid->block[self->block_list[i]], &view, &sums);
    }
    double count = add_lanes(sums.of[0]);
    double mean = add_lanes(sums.of[1]) / count;
    double variance = add_lanes(sums.of[2]) / count - mean * mean;
    /* A NaN comes from sums that overflowed. */
    return (pool_spread){(int32_t)count, isnan(variance) ? INFINITY : sqrt(fmax(variance, 0))};
}

softmax mass_softmax(pool *self) {
    lens view = lens_of(self);
    lane_sums sums = {0};
    int32_t blocks = weighty_blocks(self, &view);
    for (int32_t i = 0; i < blocks; i++) {
        self->kernels->mass(self->grid->block[self->block_list[i]], &view, &sums);
    }
    double total = add_lanes(sums.of[0]);
    double entropy = log(total) - add_lanes(sums.of[1]) / total;
    return (softmax){view.origin, view.scale, total, fmax(entropy, 0)};
}

double mass_floor(const pool *self) {
    lens view = {self->cutoff, pool_top(self), self->scale};
    lane_sums sums = {0};
    for (int32_t at = 0; at < self->grid->blocks; at += BLOCK) {
        self->kernels->mass(self->grid->maxima + at, &view, &sums);
    }
    return add_lanes(sums.of[0]);
}

double mass_probability(const softmax *of, float value) {
    return expf((value - of->top) * of->scale) / of->total;
}

double mass_logprob(const softmax *of, float value) {
    return ((double)value - of->top) * of->scale - log(of->total);
}

float mass_value_at(const softmax *of, double probability) {
    return of->top + (float)log(probability * of->total) / of->scale;
}

/* How many of the `count` ranked candidates it takes to reach `share`, or 0 if they don't. */
static int32_t count_to_reach(const pool *self, const softmax *of, int32_t count, double share) {
    for (int32_t place = 0; place < count; place++) {
        share -= mass_probability(of, rank_value(self, place));
        if (share <= 0) {
            return place + 1;
        }
    }
    return 0;
}

/* For a nucleus of thousands, only the bin in which the mass runs out need be sorted. Finds it,
 * going outward from `centre`, and takes the mass of the bins before it from `*share`. */
static int32_t last_bin(pool *self, const softmax *of, float centre, double *share) {
    lens view = lens_of(self);
    double bins[BINS] = {0};
    int32_t blocks = weighty_blocks(self, &view);
    for (int32_t i = 0; i < blocks; i++) {
        self->kernels->histogram(self->grid->block[self->block_list[i]], &view, centre, bins);
    }
    int32_t bin = 0;
    for (; bin < BINS - 1 && bins[bin] / of->total < *share; bin++) {
        *share -= bins[bin] / of->total;
    }
    return bin;
}

/* The value `bins` away from `centre`, rounded on toward `outward`. Bins' edges are subject to
 * rounding, so callers take a little more than a bin, and ask each candidate for its own. */
static float edge(const softmax *of, float centre, float bins, float outward) {
    return nextafterf(centre + bins / (of->scale * BINS_PER_NAT), outward);
}

static void keep_by_histogram(pool *self, const softmax *of, double share) {
    int32_t bin = last_bin(self, of, of->top, &share);
    int32_t count = rank_between(self, edge(of, of->top, -1.01F - (float)bin, -INFINITY),
                                 edge(of, of->top, 0.01F - (float)bin, INFINITY));
    int32_t kept = 0;
    for (; kept < count && share > 0; kept++) {
        float value = rank_value(self, kept);
        share -= bin_of(value, of->top, of->scale) < bin ? 0 : mass_probability(of, value);
    }
    if (kept > 0) {
        rank_cut(self, kept, count);
    }
}

void mass_keep(pool *self, double share, int32_t least) {
    enum { LEADING_MAX = 512 };
    softmax of = mass_softmax(self);
    /* A nucleus is usually short, though never shorter than the top token's probability allows. */
    double shortest = share * of.total;
    int32_t leading = 4 * shortest < (double)LEADING_MAX ? 8 + 4 * (int32_t)shortest : 0;
    for (leading = MAX(leading, least); leading > 0;
         leading = leading <= LEADING_MAX / 4 ? leading * 4 : 0) {
        float bound = rank_bound(self, leading);
        int32_t count = rank_between(self, bound, INFINITY);
        int32_t kept = count_to_reach(self, &of, count, share);
        if (kept > 0) {
            rank_cut(self, MAX(kept, MIN(least, count)), count);
        }
        if (kept > 0 || bound == self->cutoff) {
            return;
        }
    }
    keep_by_histogram(self, &of, share);
}

/* Ranks by distance from `centre` the candidates in `slots` that lie in `bin` or beyond, and counts
 * them. */
static int32_t rank_outward(pool *self, const softmax *of, int32_t count, float centre,
                            int32_t bin) {
    int32_t ranked = 0;
    for (int32_t i = 0; i < count; i++) {
        float value = pool_value(self, self->slots[i]);
        self->ranked[ranked] = rank_key(-fabsf(value - centre), self->slots[i]);
        ranked += bin_of(value, centre, of->scale) >= bin;
    }
    rank_sort(self, ranked);
    return ranked;
}

void mass_keep_typical(pool *self, double share, int32_t least) {
    softmax of = mass_softmax(self);
    float centre = mass_value_at(&of, exp(-of.entropy));
    int32_t bin = 0;
    float low = self->cutoff;
    float high = INFINITY;
    if (pool_count(self, low) > 4 * BLOCK) {
        double rest = share;
        int32_t last = last_bin(self, &of, centre, &rest);
        float near_low = edge(&of, centre, -1.01F - (float)last, -INFINITY);
        float near_high = edge(&of, centre, 1.01F + (float)last, INFINITY);
        if (pool_count(self, near_low) - pool_count(self, near_high) >= MAX(least, 1)) {
            bin = last;
            share = rest;
            low = near_low;
            high = near_high;
        }
    }
    int32_t inside = pool_select(self, low, high);
    int32_t count = rank_outward(self, &of, inside, centre, bin);
    for (int32_t place = 0; place < count; place++) {
        if (share < 0 && inside - count + place >= least) {
            pool_drop(self, rank_slot(self, place));
        } else {
            share -= mass_probability(&of, rank_value(self, place));
        }
    }
    for (int32_t i = pool_select(self, nextafterf(high, INFINITY), INFINITY); i-- > 0;) {
        pool_drop(self, self->slots[i]);
    }
    pool_cut(self, low);
}

/* Walks the second differences of the ranked weights until their sum passes `limit` at a place of
 * at least `least`. Returns that place, or `count`; `*sum` is the sum so far. */
static int32_t walk_bends(const pool *self, int32_t count, double limit, int32_t least,
                          double *sum) {
    softmax weights = {rank_value(self, 0), self->scale, 1, 0};
    double last[2] = {0, 0};
    *sum = 0;
    for (int32_t place = 0; place < count; place++) {
        double weight = mass_probability(&weights, rank_value(self, place));
        *sum += place >= 2 ? fabs(last[0] - 2 * last[1] + weight) : 0;
        if (*sum > limit && place - 2 >= least) {
            return place - 2;
        }
        last[0] = last[1];
        last[1] = weight;
    }
    return count;
}

void mass_keep_before_tail(pool *self, double share, int32_t least) {
    /* All bends after a weight w add up to at most 2w, so below this they are lost in rounding. */
    const float depth = 18;
    pool_need_all(self);
    least = MAX(least, 1);
    int32_t weighty = pool_count(self, pool_top(self) - depth / self->scale);
    int32_t count = rank_between(self, rank_bound(self, weighty + least + 3), INFINITY);
    double total;
    walk_bends(self, count, INFINITY, least, &total);
    if (total > 1e-6) {
        rank_cut(self, walk_bends(self, count, share * total, least, &total), count);
    }
}
