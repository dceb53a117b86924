#include "support/reference_sampler.h"

#include "core/random.h"
#include "core/sampler/draw.h"
#include "support/testing.h"

#include <math.h>

/* As in libllama, masked tokens stay in the list until a stage cuts it short. */
typedef struct {
    distribution *out;
    const chain_input *input;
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
            out->list.count = i + 1;
        }
    }
}

static void min_p(const reference *self) {
    distribution *out = self->out;
    if (setting(self, OPT_min_p) > 0) {
        out->list.count = count_from(out, out->list.at[0].logit + log(setting(self, OPT_min_p)));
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
    for (size_t i = 0; i < out->list.count; i++) {
        double *logit = &out->list.at[i].logit;
        *logit = temp > 0 ? *logit / temp : i == 0 ? *logit : -INFINITY;
    }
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
    for (size_t i = 0; forced && i < self->list.count; i++) {
        self->list.at[i].logit =
            self->list.at[i].logit < best + 25 ? -INFINITY : self->list.at[i].logit;
    }
}

distribution reference_distribution(const float *logits, int32_t count, const chain_input *input) {
    static void (*const stages[])(const reference *) = {top_n_sigma, top_k, top_p,
                                                        min_p,       xtc,   temperature};
    distribution out = {.margin = INFINITY};
    for (reins_token token = 0; token < count; token++) {
        must(array_push(&out.list, (candidate){token, logits[token], 0}));
    }
    must(out.list.at);
    adjust(&out, input->adjustments);
    sort_and_softmax(&out);
    for (size_t i = 0; i < COUNT_OF(stages) && unmasked(&out) > 0; i++) {
        stages[i](&(reference){&out, input});
        sort_and_softmax(&out);
    }
    out.list.count = unmasked(&out);
    return out;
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
