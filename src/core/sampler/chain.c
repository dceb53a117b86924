#include "core/sampler/chain.h"

#include "core/random.h"
#include "core/sampler/draw.h"
#include "core/sampler/feedback.h"
#include "core/sampler/rank.h"

#include <math.h>

/* A script forces a token when it lifts it this far above the model's best logit. */
#define FORCING_LEAD 50.0F

static int32_t min_keep(const chain *self) {
    return (int32_t)fmin(self->input->settings[OPT_min_keep], self->pool->vocab_size);
}

/* After a sampler that cuts libllama's array short. */
static void unlist(chain *self) {
    self->listed = MIN(self->listed, min_keep(self));
}

static int32_t listed_count(const chain *self) {
    if (self->listed >= self->pool->vocab_size) {
        return self->listed;
    }
    pool_need_all(self->pool);
    int32_t left = pool_count(self->pool, POOL_LOWEST);
    return MAX(self->listed, left);
}

static void penalise(chain *self, sampler_id sampler, float repeat) {
    const adjustment_list *list = &self->input->penalties[sampler];
    for (size_t i = 0; i < list->count; i++) {
        pool_change(self->pool, list->at[i].token, 1 / repeat, repeat, list->at[i].delta);
    }
}

static void penalties(chain *self) {
    penalise(self, SAMPLER_PENALTIES, chain_setting(self, OPT_penalty_repeat));
}

static void dry(chain *self) {
    penalise(self, SAMPLER_DRY, 1);
}

static void seqrep(chain *self) {
    penalise(self, SAMPLER_SEQREP, 1);
}

static void top_n_sigma(chain *self) {
    if (chain_setting(self, OPT_top_n_sigma) > 0) {
        pool_spread spread = mass_spread(self->pool);
        double depth = chain_setting(self, OPT_top_n_sigma) * spread.deviation / self->pool->scale;
        pool_cut(self->pool, (float)fmax(pool_top(self->pool) - depth, POOL_LOWEST));
        self->listed = MAX(self->listed, spread.count);
    }
}

static void top_k(chain *self) {
    int32_t k = (int32_t)self->input->settings[OPT_top_k];
    if (k > 0 && k < self->pool->vocab_size) {
        rank_keep(self->pool, k);
        self->listed = MIN(self->listed, k);
    }
}

static void tail_free(chain *self) {
    if (chain_setting(self, OPT_tfs_z) < 1) {
        mass_keep_before_tail(self->pool, chain_setting(self, OPT_tfs_z), min_keep(self));
        unlist(self);
    }
}

static void typical(chain *self) {
    if (chain_setting(self, OPT_typical_p) < 1) {
        mass_keep_typical(self->pool, chain_setting(self, OPT_typical_p), min_keep(self));
        unlist(self);
    }
}

static void top_p(chain *self) {
    if (chain_setting(self, OPT_top_p) < 1) {
        mass_keep(self->pool, chain_setting(self, OPT_top_p), min_keep(self));
        unlist(self);
    }
}

static void min_p(chain *self) {
    if (chain_setting(self, OPT_min_p) <= 0) {
        return;
    }
    float low = pool_top(self->pool) + logf(chain_setting(self, OPT_min_p)) / self->pool->scale;
    if (min_keep(self) > 1 && pool_count(self->pool, low) < min_keep(self)) {
        rank_keep(self->pool, min_keep(self));
    } else {
        pool_cut(self->pool, low);
    }
    unlist(self);
}

static void xtc(chain *self) {
    double coin = random_unit(random_at(self->input->key, PURPOSE_XTC));
    float threshold = chain_setting(self, OPT_xtc_threshold);
    if (coin > chain_setting(self, OPT_xtc_probability) || threshold > 0.5F) {
        return;
    }
    /* Where thousands are left, it is cheap to see that not even the best is a top choice. */
    if (!self->pool->narrowed && mass_floor(self->pool) * threshold > 1.001) {
        return;
    }
    softmax of = mass_softmax(self->pool);
    int32_t dropped = rank_between(self->pool, mass_value_at(&of, threshold), INFINITY) - 1;
    if (dropped > 0 && min_keep(self) > 1 && listed_count(self) - dropped < min_keep(self)) {
        return;
    }
    for (int32_t place = 0; place < dropped; place++) {
        pool_drop(self->pool, rank_slot(self->pool, place));
        self->listed--;
    }
}

/* Moves the temperature within its range, by the entropy as a share of the most there could be. */
static float dynamic_temperature(chain *self) {
    float range = chain_setting(self, OPT_dynatemp_range);
    float coldest = fmaxf(0, chain_setting(self, OPT_temp) - range);
    float hottest = chain_setting(self, OPT_temp) + range;
    int32_t count = listed_count(self);
    double share = count > 1 ? mass_softmax(self->pool).entropy / log(count) : 0;
    return coldest +
           (hottest - coldest) * powf((float)share, chain_setting(self, OPT_dynatemp_exponent));
}

static void divide_by(chain *self, float temp) {
    /* Colder than this, only a tie could be drawn, and the scale could overflow. */
    if (temp < 1e-9F) {
        rank_keep(self->pool, 1);
    } else {
        self->pool->scale /= temp;
    }
}

static void temperature(chain *self) {
    divide_by(self, chain_setting(self, OPT_dynatemp_range) > 0 ? dynamic_temperature(self)
                                                                : chain_setting(self, OPT_temp));
}

/* Masks and biases come first. Tokens that a script forces then become the only candidates, so no
 * later sampler can drop them in favour of another. */
static void adjust(chain *self) {
    const adjustment_list *list = self->input->adjustments;
    float forcing = list->count > 0 ? pool_top(self->pool) + FORCING_LEAD : INFINITY;
    for (size_t i = 0; i < list->count; i++) {
        pool_add(self->pool, list->at[i].token, list->at[i].delta);
    }
    for (size_t i = 0; i < list->count; i++) {
        self->forced |= list->at[i].by == BY_SCRIPT && list->at[i].delta > 0 &&
                        pool_value(self->pool, list->at[i].token) > forcing;
    }
    if (self->forced) {
        pool_cut(self->pool, pool_top(self->pool) - FORCING_LEAD / 2);
    }
}

bool chain_apply(chain *self, pool *candidates, const chain_input *input) {
    static void (*const samplers[SAMPLER_ADAPTIVE_P])(chain *) = {
        [SAMPLER_PENALTIES] = penalties,
        [SAMPLER_DRY] = dry,
        [SAMPLER_SEQREP] = seqrep,
        [SAMPLER_TOP_N_SIGMA] = top_n_sigma,
        [SAMPLER_TOP_K] = top_k,
        [SAMPLER_TAIL_FREE] = tail_free,
        [SAMPLER_TYPICAL] = typical,
        [SAMPLER_TOP_P] = top_p,
        [SAMPLER_MIN_P] = min_p,
        [SAMPLER_XTC] = xtc,
        [SAMPLER_TEMPERATURE] = temperature,
    };
    *self = (chain){.pool = candidates,
                    .input = input,
                    .listed = candidates->vocab_size,
                    .learnt = input->learnt};
    bool mirostat = chain_setting(self, OPT_mirostat) > 0;
    bool adaptive = !mirostat && order_has(input->order, SAMPLER_ADAPTIVE_P) &&
                    chain_setting(self, OPT_adaptive_target) >= 0;
    if (adaptive) {
        adaptive_prepare(self);
    }
    adjust(self);
    if (pool_top(candidates) == -INFINITY) {
        pool_need_all(candidates);
        return false;
    }
    /* Mirostat does its own truncating, and adaptive-p comes last wherever it is named. */
    for (int i = 0; i < input->order->count; i++) {
        if (input->order->at[i] < (mirostat ? PENALTY_SAMPLERS : SAMPLER_ADAPTIVE_P)) {
            samplers[input->order->at[i]](self);
        }
    }
    if (mirostat) {
        divide_by(self, chain_setting(self, OPT_temp));
        mirostat_apply(self);
    } else if (adaptive) {
        adaptive_apply(self);
    }
    return true;
}

int32_t chain_sample(chain *self, pool *candidates, const chain_input *input) {
    return chain_apply(self, candidates, input) ? draw_slot(candidates, input->key) : NO_SLOT;
}
