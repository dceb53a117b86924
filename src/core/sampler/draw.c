#include "core/sampler/draw.h"

#include "core/array.h"
#include "core/random.h"

#include <math.h>

#define GROUP_BITS 7
#define GROUP (1 << GROUP_BITS)
_Static_assert(GROUP == BLOCK, "a block of the wide grid is one group of the noise");

typedef struct {
    uint64_t group, token;
} noise_keys;

typedef struct {
    pool *pool;
    noise_keys keys;
    float top;
    double best;
    int32_t winner;
} race;

static noise_keys keys_of(uint64_t key) {
    return (noise_keys){random_at(key, PURPOSE_GROUP_NOISE), random_at(key, PURPOSE_TOKEN_NOISE)};
}

static double exponential(uint64_t bits) {
    return -log1p(-random_unit(bits));
}

/* At least -ln(exponential(bits) / 2^halvings), without a logarithm: the exponential is at least
 * the unit that it comes from, whose leading zeros bound it. */
static float noise_limit(uint64_t bits, int halvings) {
    return (float)(__builtin_clzll(bits | 1) + 1 + halvings) * 0.6932F;
}

static bool leads_group(uint64_t group_bits, reins_token token) {
    return (group_bits ^ (uint32_t)token) % GROUP == 0;
}

static double noise_of(noise_keys keys, reins_token token) {
    uint64_t group_bits = random_at(keys.group, (uint32_t)token / GROUP);
    double own =
        leads_group(group_bits, token) ? 0 : exponential(random_at(keys.token, (uint32_t)token));
    return -log(exponential(group_bits) / GROUP + own);
}

double draw_noise(uint64_t key, reins_token token) {
    return noise_of(keys_of(key), token);
}

static void enter(race *self, int32_t slot) {
    reins_token token = pool_token(self->pool, slot);
    double logit = ((double)pool_value(self->pool, slot) - self->top) * self->pool->scale;
    uint64_t group_bits = random_at(self->keys.group, (uint32_t)token / GROUP);
    float limit = leads_group(group_bits, token)
                      ? noise_limit(group_bits, GROUP_BITS)
                      : noise_limit(random_at(self->keys.token, (uint32_t)token), 0);
    if (logit + limit < self->best) {
        return;
    }
    double score = logit + noise_of(self->keys, token);
    if (score > self->best || (score == self->best && slot < self->winner)) {
        self->best = score;
        self->winner = slot;
    }
}

static void enter_slots(race *self, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        enter(self, self->pool->slots[i]);
    }
}

/* Enters the blocks in tiers, by the best score that each could hold, until none can win. */
static void race_blocks(race *self) {
    pool *from = self->pool;
    int32_t groups = blocks_for(from->grid->blocks);
    float *limits = from->block_scratch;
    float highest = -INFINITY;
    for (int32_t block = 0; block < groups * BLOCK; block++) {
        float maximum = from->grid->maxima[block];
        float limit = (maximum - self->top) * from->scale +
                      noise_limit(random_at(self->keys.group, (uint32_t)block), GROUP_BITS);
        limits[block] = maximum >= from->cutoff ? limit : -INFINITY;
        highest = MAX(highest, limits[block]);
    }
    while (highest >= self->best) {
        float lowest = fmaxf(highest - 1.5F, nextafterf((float)self->best, -INFINITY));
        int32_t blocks =
            from->kernels->select(limits, groups, lowest, highest, 0, from->block_list);
        for (int32_t i = 0; i < blocks; i++) {
            int32_t block = from->block_list[i];
            /* A value may lie under its block's maximum by what the block has to spare. */
            float spare = (float)(limits[block] - self->best) / from->scale;
            float low =
                fmaxf(from->cutoff, nextafterf(from->grid->maxima[block] - spare, -INFINITY));
            if (spare >= 0) {
                enter_slots(self, from->kernels->select(from->grid->block[block], 1, low, INFINITY,
                                                        block * BLOCK, from->slots));
            }
        }
        highest = nextafterf(lowest, -INFINITY);
    }
}

int32_t draw_slot(pool *self, uint64_t key) {
    pool_need_all(self);
    race state = {self, keys_of(key), pool_top(self), -INFINITY, NO_SLOT};
    if (!self->narrowed) {
        enter_slots(&state, pool_select(self, state.top, INFINITY));
        race_blocks(&state);
        return state.winner;
    }
    int32_t count = pool_select(self, self->cutoff, INFINITY);
    if (count == 1) {
        return self->slots[0];
    }
    enter_slots(&state, count);
    return state.winner;
}
