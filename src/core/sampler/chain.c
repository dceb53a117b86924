#include "core/sampler/chain.h"

#include "core/random.h"
#include "core/sampler/draw.h"
#include "core/sampler/mass.h"
#include "core/sampler/rank.h"

#include <math.h>

/* A script forces a token when it lifts it this far above the model's best logit. */
#define FORCING_LEAD 50.0F

typedef struct {
    pool *pool;
    const chain_input *input;
    /* libllama leaves masked tokens in its array until a sampler cuts the array short, and dynamic
     * temperature counts them. Its array would have this many entries, or as many as the pool. */
    int32_t listed;
} chain;

static float setting(const chain *self, option_id id) {
    return (float)self->input->settings[id];
}

static void top_k(chain *self) {
    int32_t k = (int32_t)self->input->settings[OPT_top_k];
    if (k > 0 && k < self->pool->vocab_size) {
        rank_keep(self->pool, k);
        self->listed = MIN(self->listed, k);
    }
}

static void top_p(chain *self) {
    if (setting(self, OPT_top_p) < 1) {
        mass_keep(self->pool, setting(self, OPT_top_p));
        self->listed = 0;
    }
}

static void min_p(chain *self) {
    if (setting(self, OPT_min_p) > 0) {
        pool_cut(self->pool,
                 pool_top(self->pool) + logf(setting(self, OPT_min_p)) / self->pool->scale);
        self->listed = 0;
    }
}

static void top_n_sigma(chain *self) {
    if (setting(self, OPT_top_n_sigma) > 0) {
        pool_spread spread = mass_spread(self->pool);
        double depth = setting(self, OPT_top_n_sigma) * spread.deviation / self->pool->scale;
        pool_cut(self->pool, (float)fmax(pool_top(self->pool) - depth, POOL_LOWEST));
        self->listed = MAX(self->listed, spread.count);
    }
}

static void xtc(chain *self) {
    double coin = random_unit(random_at(self->input->key, PURPOSE_XTC));
    if (coin > setting(self, OPT_xtc_probability) || setting(self, OPT_xtc_threshold) > 0.5F) {
        return;
    }
    softmax of = mass_softmax(self->pool);
    float low = mass_value_at(self->pool, &of, setting(self, OPT_xtc_threshold));
    int32_t dropped = rank_between(self->pool, low, INFINITY) - 1;
    for (int32_t place = 0; place < dropped; place++) {
        pool_drop(self->pool, rank_slot(self->pool, place));
        self->listed--;
    }
}

/* Moves the temperature within its range, by the entropy as a share of the most there could be. */
static float dynamic_temperature(chain *self) {
    float range = setting(self, OPT_dynatemp_range);
    float coldest = fmaxf(0, setting(self, OPT_temp) - range);
    float hottest = setting(self, OPT_temp) + range;
    int32_t count = self->listed;
    if (count < self->pool->vocab_size) {
        int32_t left = mass_spread(self->pool).count;
        count = MAX(count, left);
    }
    double share = count > 1 ? mass_softmax(self->pool).entropy / log(count) : 0;
    return coldest + (hottest - coldest) * powf((float)share, setting(self, OPT_dynatemp_exponent));
}

static void temperature(chain *self) {
    float temp =
        setting(self, OPT_dynatemp_range) > 0 ? dynamic_temperature(self) : setting(self, OPT_temp);
    /* Colder than this, only a tie could be drawn, and the scale could overflow. */
    if (temp < 1e-9F) {
        rank_keep(self->pool, 1);
    } else {
        self->pool->scale /= temp;
    }
}

/* Masks and biases come first. Tokens that a script forces then become the only candidates, so no
 * later sampler can drop them in favour of another. */
static void adjust(pool *candidates, const adjustment_list *adjustments) {
    if (adjustments->count == 0) {
        return;
    }
    float forced = pool_top(candidates) + FORCING_LEAD;
    for (size_t i = 0; i < adjustments->count; i++) {
        pool_add(candidates, adjustments->at[i].token, adjustments->at[i].delta);
    }
    for (size_t i = 0; i < adjustments->count; i++) {
        const adjustment *bias = &adjustments->at[i];
        if (bias->by == BY_SCRIPT && bias->delta > 0 &&
            pool_value(candidates, bias->token) > forced) {
            pool_cut(candidates, forced - FORCING_LEAD / 2);
            return;
        }
    }
}

bool chain_apply(pool *candidates, const chain_input *input) {
    static void (*const samplers[])(chain *) = {top_n_sigma, top_k, top_p, min_p, xtc, temperature};
    adjust(candidates, input->adjustments);
    if (pool_top(candidates) == -INFINITY) {
        pool_need_all(candidates);
        return false;
    }
    chain self = {candidates, input, candidates->vocab_size};
    for (size_t i = 0; i < COUNT_OF(samplers); i++) {
        samplers[i](&self);
    }
    return true;
}

reins_token chain_sample(pool *candidates, const chain_input *input) {
    return chain_apply(candidates, input)
               ? pool_token(candidates, draw_slot(candidates, input->key))
               : REINS_NO_TOKEN;
}
