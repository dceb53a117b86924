#include "support/reference_sampler.h"

#include "core/random.h"
#include "core/sampler/draw.h"
#include "support/testing.h"

#include <math.h>

/* As in libllama, masked tokens stay in the list until a stage cuts it short. */
typedef struct {
    distribution *out;
    const chain_input *input;
    int32_t vocab_size;
} reference;

static double setting(const reference *self, option_id id) {
    return (float)self->input->settings[id];
}

static int by_logit(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    return a->logit != b->logit ? (a->logit < b->logit ? 1 : -1) : a->token - b->token;
}

static void sort_and_softmax(distribution *self) {
    qsort(self->list.at, self->list.count, sizeof *self->list.at, by_logit);
    double total = 0;
    for (size_t i = 0; i < self->list.count; i++) {
        self->list.at[i].probability = exp(self->list.at[i].logit - self->list.at[0].logit);
        total += self->list.at[i].probability;
    }
    for (size_t i = 0; i < self->list.count; i++) {
        self->list.at[i].probability /= total;
    }
}

static size_t unmasked(const distribution *self) {
    size_t count = 0;
    for (size_t i = 0; i < self->list.count; i++) {
        count += self->list.at[i].logit > -INFINITY;
    }
    return count;
}

static void note_margin(distribution *self, double value, double threshold, double rounding) {
    self->margin = fmin(self->margin, fabs(value - threshold) / rounding);
}

/* How many logits reach `threshold`, which a stage computed. */
static size_t count_from(distribution *self, double threshold) {
    size_t count = 0;
    for (size_t i = 0; i < self->list.count; i++) {
        if (self->list.at[i].logit != self->list.at[0].logit) {
            note_margin(self, self->list.at[i].logit, threshold, 4e-7 * (10 + fabs(threshold)));
        }
        count += self->list.at[i].logit >= threshold;
    }
    return count;
}

static size_t at_least(const reference *self, size_t count) {
    return MIN(MAX(count, (size_t)setting(self, OPT_min_keep)), self->out->list.count);
}

static void penalise(const reference *self, sampler_id sampler, double repeat) {
    const adjustment_list *list = &self->input->penalties[sampler];
    for (size_t i = 0; i < list->count; i++) {
        for (candidate *c = self->out->list.at; c < self->out->list.at + self->out->list.count;
             c++) {
            if (c->token == list->at[i].token) {
                c->logit =
                    (c->logit > 0 ? c->logit / repeat : c->logit * repeat) + list->at[i].delta;
                /* Floats can't tell such logits apart, and it shows if nothing better is left. */
                self->out->margin = c->logit < -1e4 && c->logit > -INFINITY ? 0 : self->out->margin;
            }
        }
    }
}

static void penalties(const reference *self) {
    penalise(self, SAMPLER_PENALTIES, setting(self, OPT_penalty_repeat));
}

static void dry(const reference *self) {
    penalise(self, SAMPLER_DRY, 1);
}

static void seqrep(const reference *self) {
    penalise(self, SAMPLER_SEQREP, 1);
}

static void top_n_sigma(const reference *self) {
    distribution *out = self->out;
    if (setting(self, OPT_top_n_sigma) <= 0) {
        return;
    }
    size_t count = unmasked(out);
    double mean = 0;
    double variance = 0;
    for (size_t i = 0; i < count; i++) {
        mean += out->list.at[i].logit / (double)count;
    }
    for (size_t i = 0; i < count; i++) {
        variance += pow(out->list.at[i].logit - mean, 2) / (double)count;
    }
    double threshold = out->list.at[0].logit - setting(self, OPT_top_n_sigma) * sqrt(variance);
    for (size_t i = count_from(out, threshold); i < count; i++) {
        out->list.at[i].logit = -INFINITY;
    }
}

static void top_k(const reference *self) {
    if (setting(self, OPT_top_k) > 0) {
        self->out->list.count = MIN(self->out->list.count, (size_t)setting(self, OPT_top_k));
    }
}

static void top_p(const reference *self) {
    distribution *out = self->out;
    double sum = 0;
    for (size_t i = 0; setting(self, OPT_top_p) < 1 && i < out->list.count; i++) {
        sum += out->list.at[i].probability;
        note_margin(out, sum, setting(self, OPT_top_p), 3e-6);
        if (sum >= setting(self, OPT_top_p)) {
            out->list.count = at_least(self, i + 1);
            return;
        }
    }
}

static void min_p(const reference *self) {
    distribution *out = self->out;
    if (setting(self, OPT_min_p) > 0) {
        out->list.count =
            at_least(self, count_from(out, out->list.at[0].logit + log(setting(self, OPT_min_p))));
    }
}

static void xtc(const reference *self) {
    distribution *out = self->out;
    double threshold = setting(self, OPT_xtc_threshold);
    if (random_unit(random_at(self->input->key, PURPOSE_XTC)) >
            setting(self, OPT_xtc_probability) ||
        threshold > 0.5) {
        return;
    }
    size_t last = 0;
    for (size_t i = 0; i < out->list.count; i++) {
        note_margin(out, out->list.at[i].probability, threshold, 2e-5 * threshold);
        last = out->list.at[i].probability >= threshold ? i : last;
    }
    last = out->list.count - last >= (size_t)setting(self, OPT_min_keep) ? last : 0;
    out->list.count -= last;
    memmove(out->list.at, out->list.at + last, out->list.count * sizeof *out->list.at);
}

static double entropy_of(const distribution *self) {
    double entropy = 0;
    for (size_t i = 0; i < self->list.count && self->list.at[i].probability > 0; i++) {
        entropy -= self->list.at[i].probability * log(self->list.at[i].probability);
    }
    return entropy;
}

static void tail_free(const reference *self) {
    distribution *out = self->out;
    const candidate *at = out->list.at;
    size_t count = unmasked(out);
    double z = setting(self, OPT_tfs_z);
    double total = 0;
    for (size_t i = 0; i + 2 < count; i++) {
        total += fabs(at[i].probability - 2 * at[i + 1].probability + at[i + 2].probability);
    }
    double sum = 0;
    size_t kept = count;
    for (size_t i = 0; z < 1 && total > 1e-6 * at[0].probability && i + 2 < kept; i++) {
        sum += fabs(at[i].probability - 2 * at[i + 1].probability + at[i + 2].probability);
        note_margin(out, sum, z * total, 2e-5 * at[0].probability);
        kept = sum > z * total && i >= MAX(at_least(self, 1), 1) ? i : kept;
    }
    out->list.count = z < 1 ? at_least(self, kept) : out->list.count;
}

static int by_taught(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    return a->taught != b->taught ? (a->taught < b->taught ? -1 : 1) : a->token - b->token;
}

static void typical(const reference *self) {
    distribution *out = self->out;
    if (setting(self, OPT_typical_p) >= 1) {
        return;
    }
    double entropy = entropy_of(out);
    candidate *at = out->list.at;
    double log_total = at[0].logit - log(at[0].probability);
    for (size_t i = 0; i < out->list.count; i++) {
        at[i].taught = fabs(log_total - at[i].logit - entropy);
    }
    qsort(at, out->list.count, sizeof *at, by_taught);
    double sum = 0;
    size_t kept = 0;
    for (; kept < out->list.count && sum <= setting(self, OPT_typical_p); kept++) {
        sum += at[kept].probability;
        note_margin(out, sum, setting(self, OPT_typical_p), 3e-6);
    }
    kept = at_least(self, kept);
    if (kept < out->list.count && at[kept].logit != at[kept - 1].logit &&
        at[kept].logit > -INFINITY) {
        note_margin(out, at[kept].taught, at[kept - 1].taught, 3e-5);
    }
    out->list.count = kept;
}

static void divide_by(distribution *out, double temp) {
    for (size_t i = 0; i < out->list.count; i++) {
        double *logit = &out->list.at[i].logit;
        *logit = temp > 0 ? *logit / temp : i == 0 ? *logit : -INFINITY;
    }
}

static void mirostat(const reference *self) {
    distribution *out = self->out;
    divide_by(out, setting(self, OPT_temp));
    sort_and_softmax(out);
    out->learnt.mu =
        out->learnt.has_mu ? out->learnt.mu : 2 * (float)setting(self, OPT_mirostat_tau);
    out->learnt.has_mu = true;
    const candidate *at = out->list.at;
    double kept = 0;
    if (setting(self, OPT_mirostat) == 2) {
        kept =
            (double)count_from(out, at[0].logit - log(at[0].probability) - out->learnt.mu * M_LN2);
    } else {
        double covariance = 0;
        double variance = 0;
        for (size_t i = 1; i < MIN(unmasked(out), 100); i++) {
            covariance += log1p(1 / (double)i) * (at[i - 1].logit - at[i].logit);
            variance += pow(log1p(1 / (double)i), 2);
        }
        double s = covariance / variance;
        kept =
            pow((s - 1) * exp2((double)out->learnt.mu) / (1 - pow(self->vocab_size, 1 - s)), 1 / s);
        if (kept < (double)out->list.count) {
            note_margin(out, kept, fmax(round(kept), 2), 2e-5 * kept);
        }
    }
    out->list.count = (size_t)fmin(fmax(kept, 1), (double)out->list.count);
}

static void adaptive_p(const reference *self) {
    distribution *out = self->out;
    float target = (float)setting(self, OPT_adaptive_target);
    if (out->learnt.total_weight == 0) {
        out->learnt.total_weight = 1 / (1 - (float)setting(self, OPT_adaptive_decay));
        out->learnt.weighted_sum = target * out->learnt.total_weight;
    }
    double aim = fmin(fmax(2 * target - out->learnt.weighted_sum / out->learnt.total_weight, 0), 1);
    for (size_t i = unmasked(out); i-- > 0;) {
        candidate *c = &out->list.at[i];
        double miss = fabs(c->probability - aim) / 0.3;
        c->taught = c->probability;
        c->logit = 5 - 10 * miss * miss / (1 + miss);
    }
}

static void temperature(const reference *self) {
    distribution *out = self->out;
    double temp = setting(self, OPT_temp);
    double range = setting(self, OPT_dynatemp_range);
    if (range > 0 && out->list.count > 1) {
        double coldest = fmax(0, temp - range);
        double share = entropy_of(out) / log((double)out->list.count);
        temp =
            coldest + (temp + range - coldest) * pow(share, setting(self, OPT_dynatemp_exponent));
        /* An entropy near 0 is known to few digits. */
        note_margin(out, unmasked(out) > 1 ? entropy_of(out) : 1, 0, 0.01);
    }
    divide_by(out, temp);
}

static void adjust(distribution *self, const adjustment_list *adjustments) {
    double best = -INFINITY;
    for (size_t i = 0; i < self->list.count; i++) {
        best = fmax(best, self->list.at[i].logit);
    }
    for (size_t i = 0; i < adjustments->count; i++) {
        double *logit = &self->list.at[adjustments->at[i].token].logit;
        *logit = (float)*logit + adjustments->at[i].delta;
    }
    bool forced = false;
    for (size_t i = 0; i < adjustments->count; i++) {
        const adjustment *bias = &adjustments->at[i];
        forced |= bias->by == BY_SCRIPT && bias->delta > 0 &&
                  self->list.at[bias->token].logit > best + 50;
    }
    self->forced = forced;
    for (size_t i = 0; i < self->list.count; i++) {
        best = fmax(best, self->list.at[i].logit);
    }
    for (size_t i = 0; forced && i < self->list.count; i++) {
        self->list.at[i].logit =
            self->list.at[i].logit < best - 25 ? -INFINITY : self->list.at[i].logit;
    }
}

static bool is_adaptive(const chain_input *input) {
    return input->settings[OPT_mirostat] == 0 && input->settings[OPT_adaptive_target] >= 0 &&
           order_has(input->order, SAMPLER_ADAPTIVE_P);
}

static void run_stage(const reference *self, void (*stage)(const reference *)) {
    if (unmasked(self->out) > 0) {
        stage(self);
        sort_and_softmax(self->out);
    }
}

distribution reference_distribution(const float *logits, int32_t count, const chain_input *input) {
    static void (*const stages[])(const reference *) = {
        penalties, dry,   seqrep, top_n_sigma, top_k,      tail_free,
        typical,   top_p, min_p,  xtc,         temperature};
    distribution out = {.margin = INFINITY, .learnt = input->learnt};
    reference self = {&out, input, count};
    double model_total = 0;
    for (reins_token token = 0; token < count; token++) {
        must(array_push(&out.list, (candidate){token, logits[token], 0, 0}));
        model_total += exp((double)logits[token]);
    }
    must(out.list.at);
    adjust(&out, input->adjustments);
    sort_and_softmax(&out);
    bool is_mirostat = input->settings[OPT_mirostat] > 0;
    for (int i = 0; i < input->order->count; i++) {
        sampler_id id = input->order->at[i];
        if (id != SAMPLER_ADAPTIVE_P && (id < PENALTY_SAMPLERS || !is_mirostat)) {
            run_stage(&self, stages[id]);
        }
    }
    if (is_mirostat || is_adaptive(input)) {
        run_stage(&self, is_mirostat ? mirostat : adaptive_p);
    }
    out.list.count = unmasked(&out);
    for (size_t i = 0; input->settings[OPT_adaptive_updt_w_cur] == 0 && i < out.list.count; i++) {
        out.list.at[i].taught = exp((double)logits[out.list.at[i].token]) / model_total;
    }
    return out;
}

feedback reference_feedback(const distribution *from, const chain_input *input, reins_token token) {
    const candidate *drawn = from->list.at;
    while (drawn->token != token) {
        drawn++;
    }
    feedback learnt = from->learnt;
    const double *settings = input->settings;
    if (settings[OPT_mirostat] > 0) {
        double miss = -log2(drawn->probability) - settings[OPT_mirostat_tau];
        learnt.mu = (float)(learnt.mu - settings[OPT_mirostat_eta] * miss);
    } else if (is_adaptive(input)) {
        learnt.weighted_sum =
            (float)(drawn->taught + settings[OPT_adaptive_decay] * learnt.weighted_sum);
        learnt.total_weight = (float)(1 + settings[OPT_adaptive_decay] * learnt.total_weight);
    }
    return from->forced ? input->learnt : learnt;
}

reins_token reference_draw(distribution *from, uint64_t key) {
    reins_token winner = REINS_NO_TOKEN;
    double best = -INFINITY;
    double second = -INFINITY;
    for (size_t i = 0; i < from->list.count; i++) {
        double score = from->list.at[i].logit + draw_noise(key, from->list.at[i].token);
        second = fmax(second, fmin(best, score));
        winner = score > best ? from->list.at[i].token : winner;
        best = fmax(best, score);
    }
    if (from->list.count > 1) {
        note_margin(from, best, second, 1e-3);
    }
    return winner;
}
