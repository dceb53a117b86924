#include "core/sampler/draw.h"

#include "core/array.h"
#include "core/random.h"

#include <math.h>
#include <string.h>

#define GROUP_BITS 7
#define GROUP (1 << GROUP_BITS)
_Static_assert(GROUP == BLOCK, "a block of the wide grid is one group of the noise");

typedef struct {
    uint64_t luck, group, token;
} noise_keys;

typedef struct {
    pool *pool;
    noise_keys keys;
    float top;
    double best;
    int32_t winner;
} race;

static noise_keys keys_of(uint64_t key) {
    return (noise_keys){random_at(key, PURPOSE_GROUP_LUCK), random_at(key, PURPOSE_GROUP_NOISE),
                        random_at(key, PURPOSE_TOKEN_NOISE)};
}

/* A group's random bits. The leading byte, its luck, nearly settles its noise, and eight groups get
 * theirs from one hash. */
static uint64_t group_bits(noise_keys keys, uint32_t group) {
    uint64_t luck = random_at(keys.luck, group / 8) >> (group % 8 * 8);
    return luck << 56 | random_at(keys.group, group) >> 8;
}

static double exponential(uint64_t bits) {
    return -log1p(-random_unit(bits));
}

/* At least -ln(exponential(bits)), since the exponential is at least the unit that it comes from.
 */
static float ceiling_of(uint64_t bits) {
    float unit = (float)random_unit(bits);
    int32_t pattern;
    memcpy(&pattern, &unit, sizeof pattern);
    return NOISE_CEILING((float)pattern, 0);
}

static bool leads_group(uint64_t bits, reins_token token) {
    return (bits ^ (uint32_t)token) % GROUP == 0;
}

static double noise_of(noise_keys keys, uint64_t group, reins_token token) {
    double own =
        leads_group(group, token) ? 0 : exponential(random_at(keys.token, (uint32_t)token));
    return -log(exponential(group) / GROUP + own);
}

double draw_noise(uint64_t key, reins_token token) {
    noise_keys keys = keys_of(key);
    return noise_of(keys, group_bits(keys, (uint32_t)token / GROUP), token);
}

/* What being the least of a group adds to a noise. */
#define GROUP_LEAD (GROUP_BITS * 0.6931472F)

static void enter(race *self, int32_t slot, reins_token token, uint64_t group) {
    double logit = ((double)pool_value(self->pool, slot) - self->top) * self->pool->scale;
    float ceiling = leads_group(group, token)
                        ? ceiling_of(group) + GROUP_LEAD
                        : ceiling_of(random_at(self->keys.token, (uint32_t)token));
    if (logit + ceiling < self->best) {
        return;
    }
    double score = logit + noise_of(self->keys, group, token);
    if (score > self->best || (score == self->best && slot < self->winner)) {
        self->best = score;
        self->winner = slot;
    }
}

/* Enters those of a block's candidates that could win with the most noise that the block has. */
static void enter_block(race *self, int32_t block) {
    pool *from = self->pool;
    uint64_t group = group_bits(self->keys, (uint32_t)block);
    reins_token leader = block * GROUP + (reins_token)(group % GROUP);
    if (pool_value(from, leader) >= from->cutoff) {
        enter(self, leader, leader, group);
    }
    double needed = self->top + (self->best - ceiling_of(group) - GROUP_LEAD) / from->scale;
    float low = (float)(needed - fabs(needed) * FLT_EPSILON);
    int32_t count = from->kernels->select(from->grid->block[block], 1, MAX(low, from->cutoff),
                                          INFINITY, block * BLOCK, from->slots);
    for (int32_t i = 0; i < count; i++) {
        if (from->slots[i] != leader) {
            enter(self, from->slots[i], from->slots[i], group);
        }
    }
}

/* Fills `block_scratch` with the best score that each block could hold, less GROUP_LEAD. */
static void find_ceilings(const race *self) {
    pool *from = self->pool;
    int32_t count = blocks_for(from->grid->blocks) * BLOCK;
    uint8_t *luck = (uint8_t *)from->slots;
    for (int32_t at = 0; at < count; at += 8) {
        uint64_t bits = random_at(self->keys.luck, (uint32_t)at / 8);
        for (int i = 0; i < 8; i++) {
            luck[at + i] = (uint8_t)(bits >> 8 * i);
        }
    }
    lens view = {from->cutoff, self->top, from->scale};
    from->kernels->ceilings(from->grid->maxima, luck, count / BLOCK, &view, from->block_scratch);
    /* A luck of 0 bounds nothing, so the rest of the bits must. */
    for (uint8_t *zero = luck; (zero = memchr(zero, 0, (size_t)(luck + count - zero))); zero++) {
        uint32_t block = (uint32_t)(zero - luck);
        if (from->block_scratch[block] > -INFINITY) {
            from->block_scratch[block] = (from->grid->maxima[block] - self->top) * from->scale +
                                         ceiling_of(group_bits(self->keys, block));
        }
    }
}

/* Enters the blocks in tiers, the most promising first, until no other can win. */
static void race_blocks(race *self) {
    enum { FIRST_TIER = 5 }; /* even on level logits, few ceilings lie above this */
    pool *from = self->pool;
    const float *ceilings = from->block_scratch;
    int32_t groups = blocks_for(from->grid->blocks);
    find_ceilings(self);
    float high = INFINITY;
    for (int tier = FIRST_TIER; high + GROUP_LEAD >= self->best; high = (float)tier--) {
        int32_t blocks =
            from->kernels->select(ceilings, groups, (float)tier, high, 0, from->block_list);
        for (int32_t i = 0; i < blocks; i++) {
            if (ceilings[from->block_list[i]] + GROUP_LEAD >= self->best) {
                enter_block(self, from->block_list[i]);
            }
        }
    }
}

int32_t draw_slot(pool *self, uint64_t key) {
    pool_need_all(self);
    race state = {self, keys_of(key), pool_top(self), -INFINITY, NO_SLOT};
    /* On the wide grid the top token only sets a score to beat. */
    int32_t count = pool_select(self, self->narrowed ? self->cutoff : state.top, INFINITY);
    if (count == 1 && self->narrowed) {
        return self->slots[0];
    }
    for (int32_t i = 0; i < (self->narrowed ? count : 1); i++) {
        reins_token token = pool_token(self, self->slots[i]);
        enter(&state, self->slots[i], token, group_bits(state.keys, (uint32_t)token / GROUP));
    }
    if (!self->narrowed) {
        race_blocks(&state);
    }
    return state.winner;
}
