#include "core/sampler/rank.h"

#include "core/array.h"

#include <math.h>

enum { COUNTING_SORT_MAX = 160, BISECTIONS_MAX = 24 };

/* How many candidates reach `value`, or with `by_block` how many blocks do. Each block that does
 * holds such a candidate, so the latter is a lower bound, and 128 times cheaper. */
static int32_t count_from(const pool *self, float value, bool by_block) {
    const grid *in = self->grid;
    return by_block ? self->kernels->count(in->maxima, blocks_for(in->blocks), value)
                    : pool_count(self, value);
}

float rank_bound(const pool *self, int32_t count) {
    bool by_block = count <= count_from(self, self->cutoff, true) / 2;
    float high = pool_top(self);
    int32_t reached = count_from(self, high, by_block);
    if (reached >= count || high < self->cutoff) {
        return MAX(high, self->cutoff);
    }
    int32_t enough = count + count / 8;
    if (!by_block && count_from(self, self->cutoff, false) <= enough) {
        return self->cutoff;
    }
    /* Step down until `low` is reached often enough, then bisect. */
    float low = high;
    float step = 8;
    while (reached < count) {
        high = low;
        low = MAX(low - step, self->cutoff);
        step *= 2;
        reached = count_from(self, low, by_block);
    }
    for (int i = 0; i < BISECTIONS_MAX && reached > enough; i++) {
        float middle = low / 2 + high / 2;
        int32_t at_middle = count_from(self, middle, by_block);
        if (at_middle >= count) {
            low = middle;
            reached = at_middle;
        } else {
            high = middle;
        }
    }
    return low;
}

/* Sorts by the upper half alone. The keys come in order of their lower half, and it is stable. */
static void radix_sort(uint64_t *keys, uint64_t *spare, int32_t count) {
    for (int shift = 32; shift < 64; shift += 8) {
        int32_t starts[257] = {0};
        for (int32_t i = 0; i < count; i++) {
            starts[((keys[i] >> shift) & 255) + 1]++;
        }
        for (int digit = 0; digit < 256; digit++) {
            starts[digit + 1] += starts[digit];
        }
        for (int32_t i = 0; i < count; i++) {
            spare[starts[(keys[i] >> shift) & 255]++] = keys[i];
        }
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
}

void rank_sort(pool *self, int32_t count) {
    if (count <= COUNTING_SORT_MAX) {
        uint64_t *keys = self->ranked;
        self->ranked = self->ranked_spare;
        self->ranked_spare = keys;
        self->kernels->sort(keys, count, self->ranked);
    } else {
        radix_sort(self->ranked, self->ranked_spare, count);
    }
}

int32_t rank_between(pool *self, float low, float high) {
    int32_t count = pool_select(self, low, high);
    for (int32_t i = 0; i < count; i++) {
        self->ranked[i] = rank_key(pool_value(self, self->slots[i]), self->slots[i]);
    }
    rank_sort(self, count);
    return count;
}

void rank_cut(pool *self, int32_t kept, int32_t count) {
    float last = rank_value(self, kept - 1);
    for (int32_t place = kept; place < count && rank_value(self, place) == last; place++) {
        pool_drop(self, rank_slot(self, place));
    }
    pool_cut(self, last);
}

void rank_keep(pool *self, int32_t kept) {
    float bound = rank_bound(self, kept);
    pool_cut(self, bound);
    int32_t count = rank_between(self, bound, INFINITY);
    if (count > kept) {
        rank_cut(self, kept, count);
    }
}
