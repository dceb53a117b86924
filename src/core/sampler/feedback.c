#include "core/sampler/feedback.h"

#include "core/sampler/rank.h"

#include <math.h>

enum { ZIPF_SAMPLE = 100 };

/* Mirostat 1 (Basu et al. 2020): fits a Zipf law to the leading candidates, and derives the top-k
 * that gives the wanted surprise under that law. */
static void cut_by_zipf(pool *from, float mu) {
    pool_need_all(from);
    int32_t count = rank_between(from, rank_bound(from, ZIPF_SAMPLE), INFINITY);
    double covariance = 0;
    double variance = 0;
    for (int32_t place = 1; place < MIN(count, ZIPF_SAMPLE); place++) {
        double rank_step = logf((float)(place + 1) / (float)place);
        covariance +=
            rank_step * (rank_value(from, place - 1) - rank_value(from, place)) * from->scale;
        variance += rank_step * rank_step;
    }
    double exponent = covariance / variance;
    double excess = exponent - 1;
    double k = pow(excess * exp2((double)mu) / (1 - pow(from->vocab_size, -excess)), 1 / exponent);
    if (!(k >= from->vocab_size)) {
        rank_keep(from, (int32_t)fmax(k, 1));
    }
}

/* Mirostat 2: drops what is more surprising than mu, but never everything. */
static void cut_by_surprise(pool *from, float mu) {
    softmax of = mass_softmax(from);
    float low = mass_value_at(&of, exp2((double)-mu));
    if (low > of.top) {
        rank_keep(from, 1);
    } else {
        pool_cut(from, low);
    }
}

void mirostat_apply(chain *self) {
    if (!self->learnt.has_mu) {
        self->learnt.has_mu = true;
        self->learnt.mu = 2 * chain_setting(self, OPT_mirostat_tau);
    }
    (chain_setting(self, OPT_mirostat) == 1 ? cut_by_zipf : cut_by_surprise)(self->pool,
                                                                             self->learnt.mu);
    self->learns = LEARNS_MIROSTAT;
}

static bool learns_from_the_model(const chain *self) {
    return chain_setting(self, OPT_adaptive_updt_w_cur) == 0;
}

void adaptive_prepare(chain *self) {
    if (learns_from_the_model(self)) {
        self->judged_by = mass_softmax(self->pool);
    }
}

/* Favours tokens whose probability is near a target, which moves to offset the recent average. */
void adaptive_apply(chain *self) {
    float target = chain_setting(self, OPT_adaptive_target);
    feedback *learnt = &self->learnt;
    if (learnt->total_weight == 0) {
        learnt->total_weight = 1 / (1 - chain_setting(self, OPT_adaptive_decay));
        learnt->weighted_sum = target * learnt->total_weight;
    }
    float aim = fminf(fmaxf(2 * target - learnt->weighted_sum / learnt->total_weight, 0), 1);
    softmax of = mass_softmax(self->pool);
    self->judged_by = learns_from_the_model(self) ? self->judged_by : of;
    self->learns = LEARNS_ADAPTIVE;
    pool_aim(self->pool, (float)of.total, aim);
}

feedback feedback_after(const chain *self, int32_t slot) {
    pool *from = self->pool;
    feedback learnt = self->learnt;
    if (self->forced) {
        return self->input->learnt;
    }
    if (self->learns == LEARNS_MIROSTAT) {
        softmax of = mass_softmax(from);
        double surprise = -mass_logprob(&of, pool_value(from, slot)) / M_LN2;
        learnt.mu -= chain_setting(self, OPT_mirostat_eta) *
                     ((float)surprise - chain_setting(self, OPT_mirostat_tau));
    } else if (self->learns == LEARNS_ADAPTIVE) {
        float value = learns_from_the_model(self) ? from->row[pool_token(from, slot)]
                                                  : grid_value(from->before_aim, slot);
        float decay = chain_setting(self, OPT_adaptive_decay);
        learnt.weighted_sum =
            (float)mass_probability(&self->judged_by, value) + decay * learnt.weighted_sum;
        learnt.total_weight = 1 + decay * learnt.total_weight;
    }
    return learnt;
}
