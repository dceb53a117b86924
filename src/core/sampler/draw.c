#include "core/sampler/draw.h"

#include "core/array.h"
#include "core/random.h"
#include "core/sampler/mass.h"

#include <math.h>
#include <string.h>

#define GROUP_BITS 7
#define GROUP (1 << GROUP_BITS)
_Static_assert(GROUP == BLOCK, "a block of the wide grid is one group of the noise");

/* What being the least of a group adds to a noise. */
#define GROUP_LEAD (GROUP_BITS * 0.6931472F)

typedef struct {
    uint64_t first, second, own;
} noise_keys;

/* A group's two least E: who has them, and the uniform numbers that they come from. */
typedef struct {
    reins_token leader, runner_up;
    double first, second;
} group_noise;

typedef struct {
    pool *pool;
    noise_keys keys;
    float top;
    double best;
    int32_t winner;
} race;

static noise_keys keys_of(uint64_t key) {
    return (noise_keys){random_at(key, PURPOSE_GROUP_FIRST), random_at(key, PURPOSE_GROUP_SECOND),
                        random_at(key, PURPOSE_TOKEN_NOISE)};
}

static inline group_noise group_of(noise_keys keys, reins_token member) {
    uint32_t group = (uint32_t)member / GROUP;
    uint64_t first = random_at(keys.first, group);
    uint64_t second = random_at(keys.second, group);
    uint32_t leader = first % GROUP;
    uint32_t runner_up = (leader + 1 + (uint32_t)second % (GROUP - 1)) % GROUP;
    return (group_noise){(reins_token)(group * GROUP + leader),
                         (reins_token)(group * GROUP + runner_up), random_unit(first),
                         random_unit(second)};
}

/* The three uniform numbers behind a token's E, with 0 for those that it doesn't add. */
typedef struct {
    double first, second, own;
} noise_parts;

static noise_parts parts_of(noise_keys keys, const group_noise *group, reins_token token) {
    bool leads = token == group->leader;
    bool has_own = !leads && token != group->runner_up;
    return (noise_parts){group->first, leads ? 0 : group->second,
                         has_own ? random_unit(random_at(keys.own, (uint32_t)token)) : 0};
}

static double noise_of(noise_parts of) {
    return -log(-log1p(-of.first) / GROUP - log1p(-of.second) / (GROUP - 1) - log1p(-of.own));
}

/* At least noise_of, without a logarithm: -log1p(-u) is at least u. */
static float ceiling_of(noise_parts of) {
    float least = (float)((of.first + of.second) / GROUP + of.own);
    int32_t bits;
    memcpy(&bits, &least, sizeof bits);
    return NOISE_CEILING((float)bits, 0);
}

double draw_noise(uint64_t key, reins_token token) {
    noise_keys keys = keys_of(key);
    group_noise group = group_of(keys, token);
    return noise_of(parts_of(keys, &group, token));
}

static void enter(race *self, int32_t slot, reins_token token, const group_noise *group) {
    double logit = ((double)pool_value(self->pool, slot) - self->top) * self->pool->scale;
    noise_parts parts = parts_of(self->keys, group, token);
    if (logit + ceiling_of(parts) < self->best) {
        return;
    }
    double score = logit + noise_of(parts);
    if (score > self->best || (score == self->best && slot < self->winner)) {
        self->best = score;
        self->winner = slot;
    }
}

/* Enters a block's leader, and those who could win with the noise of its runner-up. */
static void enter_block(race *self, int32_t block) {
    pool *from = self->pool;
    group_noise group = group_of(self->keys, block * GROUP);
    if (pool_value(from, group.leader) >= from->cutoff) {
        enter(self, group.leader, group.leader, &group);
    }
    float ceiling = ceiling_of((noise_parts){group.first, group.second, 0});
    double needed = self->top + (self->best - ceiling) / from->scale;
    float low = (float)MAX(needed - fabs(needed) * FLT_EPSILON, from->cutoff);
    if (from->grid->maxima[block] < low) {
        return;
    }
    int32_t count = from->kernels->select(from->grid->block[block], 1, low, INFINITY, block * BLOCK,
                                          from->slots);
    for (int32_t i = 0; i < count; i++) {
        enter(self, from->slots[i], from->slots[i], &group);
    }
}

/* Without a branch, so that the cache misses of many blocks overlap. */
static bool is_worth_entering(const race *self, int32_t block) {
    const pool *from = self->pool;
    group_noise group = group_of(self->keys, block * GROUP);
    float leader = pool_value(from, group.leader);
    float by_leader =
        (leader - self->top) * from->scale + ceiling_of((noise_parts){group.first, 0, 0});
    float by_others = (from->grid->maxima[block] - self->top) * from->scale +
                      ceiling_of((noise_parts){group.first, group.second, 0});
    return MAX(by_leader, by_others) >= self->best;
}

/* `block_scratch` has the best score that each block could hold, less GROUP_LEAD. */
static void race_wide(race *self, int32_t groups) {
    pool *from = self->pool;
    int32_t *list = from->block_list;
    int32_t blocks = from->kernels->select(from->block_scratch, groups,
                                           (float)self->best - GROUP_LEAD, INFINITY, 0, list);
    int32_t kept = 0;
    for (int32_t i = 0; i < blocks; i++) {
        list[kept] = list[i];
        kept += is_worth_entering(self, list[i]);
    }
    for (int32_t i = 0; i < kept; i++) {
        enter_block(self, list[i]);
    }
}

static void race_narrow(race *self, int32_t count) {
    for (int32_t i = 0; i < count; i++) {
        reins_token token = pool_token(self->pool, self->pool->slots[i]);
        group_noise group = group_of(self->keys, token);
        enter(self, self->pool->slots[i], token, &group);
    }
}

int32_t draw_slot(pool *self, uint64_t key) {
    pool_need_all(self);
    race state = {self, keys_of(key), pool_top(self), -INFINITY, NO_SLOT};
    if (self->narrowed) {
        int32_t count = pool_select(self, self->cutoff, INFINITY);
        race_narrow(&state, count > 1 ? count : 0);
        return count > 1 ? state.winner : self->slots[0];
    }
    /* The winning score is about the logarithm of the total weight. Setting a bar near there from
     * the start spares looking at the many who would lead for a while. It is lowered until someone
     * clears it, so it doesn't bear on who wins. */
    state.best = log(mass_floor(self)) + 2.5;
    int32_t groups = blocks_for(self->grid->blocks);
    lens view = {self->cutoff, state.top, self->scale};
    self->kernels->ceilings(self->grid->maxima, groups, &view, state.keys.first,
                            self->block_scratch);
    while (state.winner == NO_SLOT) {
        state.best -= 1.5;
        race_wide(&state, groups);
    }
    return state.winner;
}
