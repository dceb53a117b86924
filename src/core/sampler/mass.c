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
    return (softmax){view.origin, total, fmax(log(total) - add_lanes(sums.of[1]) / total, 0)};
}

double mass_probability(const pool *self, const softmax *of, float value) {
    return expf((value - of->top) * self->scale) / of->total;
}

float mass_value_at(const pool *self, const softmax *of, double probability) {
    return of->top + (float)log(probability * of->total) / self->scale;
}

/* How many of the `count` ranked candidates it takes to reach `share`, or 0 if they don't. */
static int32_t count_to_reach(const pool *self, const softmax *of, int32_t count, double share) {
    for (int32_t place = 0; place < count; place++) {
        share -= mass_probability(self, of, rank_value(self, place));
        if (share <= 0) {
            return place + 1;
        }
    }
    return 0;
}

/* For a nucleus of thousands: finds the bin in which the mass runs out, and sorts only that. */
static void keep_by_histogram(pool *self, const softmax *of, double share) {
    lens view = lens_of(self);
    double bins[BINS] = {0};
    int32_t blocks = weighty_blocks(self, &view);
    for (int32_t i = 0; i < blocks; i++) {
        self->kernels->histogram(self->grid->block[self->block_list[i]], &view, of->top, bins);
    }
    int32_t bin = 0;
    for (; bin < BINS - 1 && bins[bin] / of->total < share; bin++) {
        share -= bins[bin] / of->total;
    }
    /* The edges of a bin are subject to rounding, so rank a little more and ask each candidate. */
    float width = 1 / (self->scale * BINS_PER_NAT);
    float low = nextafterf(of->top - width * ((float)bin + 1.01F), -INFINITY);
    float high = nextafterf(of->top - width * ((float)bin - 0.01F), INFINITY);
    int32_t count = rank_between(self, low, high);
    int32_t kept = 0;
    for (; kept < count && share > 0; kept++) {
        float value = rank_value(self, kept);
        share -= bin_of(value, of->top, self->scale) < bin ? 0 : mass_probability(self, of, value);
    }
    if (kept > 0) {
        rank_cut(self, kept, count);
    }
}

void mass_keep(pool *self, double share) {
    softmax of = mass_softmax(self);
    /* A nucleus is usually short. It can't be if the top token's probability is small. */
    for (int32_t leading = 4; leading <= 256; leading *= 8) {
        if (leading < share * of.total) {
            continue;
        }
        float bound = self->grid->blocks > 1 ? rank_bound(self, leading) : self->cutoff;
        int32_t count = rank_between(self, bound, INFINITY);
        int32_t kept = count_to_reach(self, &of, count, share);
        if (kept > 0) {
            rank_cut(self, kept, count);
        }
        if (kept > 0 || bound == self->cutoff) {
            return;
        }
    }
    keep_by_histogram(self, &of, share);
}
