#include "support/random_sampling.h"

#include "core/sampler/order.h"

#include <math.h>

void random_logits(dice *from, float *logits, int32_t count, bool ties) {
    double deviation = ROLL_FROM(from, ((double[]){0.1, 1, 2.5, 6}));
    double centre = roll_between(from, -20, 20);
    int masked_one_in = ROLL_FROM(from, ((int[]){INT32_MAX, INT32_MAX, 50, 2}));
    double grain = ties && one_in(from, 4) ? 0.5 : 0;
    for (int32_t i = 0; i < count; i++) {
        double value = centre + deviation * roll_normal(from);
        value = grain > 0 ? round(value / grain) * grain : value;
        logits[i] = one_in(from, masked_one_in) ? -INFINITY : (float)value;
    }
    for (int peaks = one_in(from, 2) ? roll(from, 60) : 0; peaks > 0; peaks--) {
        double height = roll_between(from, 12, 20) - log(peaks);
        logits[roll(from, count)] = (float)(centre + height);
    }
}

static void maybe(dice *from, reins_options *options, const char *name, double off, double low,
                  double high) {
    set_option(options, name, "%.3f", one_in(from, 2) ? off : roll_between(from, low, high));
}

static void seldom(dice *from, reins_options *options, const char *name, double low, double high) {
    if (one_in(from, 4)) {
        set_option(options, name, "%.3f", roll_between(from, low, high));
    }
}

static void random_order(dice *from, reins_options *options) {
    sampler_id order[SAMPLER_COUNT] = {0};
    for (int i = 0; i < SAMPLER_COUNT; i++) {
        int other = roll(from, i + 1);
        order[i] = order[other];
        order[other] = (sampler_id)i;
    }
    buffer names = {0};
    for (int i = roll(from, 4); i < SAMPLER_COUNT; i++) {
        append(&names, "%s;", sampler_name(order[i]));
    }
    set_option(options, "samplers", "%s", names.at);
    array_free(&names);
}

static void random_penalties(dice *from, reins_options *options) {
    static const int windows[] = {-1, -1, 0, 3, 20, 64};
    set_option(options, "penalty_last_n", "%d", ROLL_FROM(from, windows));
    seldom(from, options, "penalty_repeat", 0.8, 1.6);
    seldom(from, options, "penalty_freq", -0.05, 0.3);
    seldom(from, options, "penalty_present", -0.5, 2);
    maybe(from, options, "dry_multiplier", 0, 0.1, 3);
    set_option(options, "dry_base", "%.2f", roll_between(from, 0.98, 1.5));
    set_option(options, "dry_allowed_length", "%d", roll(from, 6));
    set_option(options, "dry_penalty_last_n", "%d", ROLL_FROM(from, windows));
}

void random_seqrep(dice *from, reins_options *options) {
    int tolerance = ROLL_FROM(from, ((int[]){0, 0, 1, 1, 2, 2, 3, 4}));
    int shortest = tolerance + 1 + roll(from, one_in(from, 2) ? 4 : 14);
    int longest = shortest + roll(from, 12);
    set_option(options, "seqrep_tolerance", "%d", tolerance);
    set_option(options, "seqrep_merge", "%d",
               1 + roll(from, tolerance > 2 ? 2 + one_in(from, 4) : 4));
    set_option(options, "seqrep_min_length", "%d", shortest);
    set_option(options, "seqrep_max_length", "%d", longest);
    set_option(options, "seqrep_last_n", "%d", one_in(from, 4) ? roll(from, 40) : -1);
    set_option(options, "seqrep_presence_penalty", "%d", roll(from, 3));
    if (one_in(from, 2)) {
        int length = tolerance + 2 + roll(from, 3);
        set_option(options, "seqrep_rewind_length", "%d", MIN(length, longest));
    }
}

void random_history(dice *from, token_list *tokens, size_t count, int32_t alphabet) {
    for (count += tokens->count; tokens->count < count;) {
        size_t distance = 1 + (size_t)roll(from, one_in(from, 2) ? 6 : (int)tokens->count + 1);
        int slips_one_in = ROLL_FROM(from, ((int[]){4, 12, INT32_MAX}));
        int stretch = roll(from, one_in(from, 8) ? (int)count : 20);
        for (; stretch >= 0 && tokens->count < count; stretch--) {
            bool slips = distance > tokens->count || one_in(from, slips_one_in);
            reins_token token = slips ? roll(from, alphabet) : tokens->at[tokens->count - distance];
            distance += slips && one_in(from, 2);
            must(array_push(tokens, token));
        }
    }
}

void random_settings(dice *from, reins_options *options) {
    set_option(options, "top_k", "%d",
               ROLL_FROM(from, ((int[]){0, 0, 0, 1, 2, 5, 40, 40, 300, 5000})));
    set_option(options, "temp", "%.2f", one_in(from, 10) ? 0 : roll_between(from, 0.2, 2.5));
    maybe(from, options, "top_p", 1, 0, 0.999);
    maybe(from, options, "min_p", 0, 0.001, one_in(from, 4) ? 0.99 : 0.1);
    maybe(from, options, "top_n_sigma", 0, 0.2, 4);
    maybe(from, options, "dynatemp_range", 0, 0.1, 1);
    maybe(from, options, "dynatemp_exponent", 1, 0.3, 2);
    maybe(from, options, "xtc_probability", 0, 0.3, 1);
    maybe(from, options, "xtc_threshold", 0.1, 0.001, 0.6);
    seldom(from, options, "typical_p", 0, 0.99);
    seldom(from, options, "tfs_z", 0.2, 0.99);
    seldom(from, options, "adaptive_target", 0, 1);
    seldom(from, options, "adaptive_decay", 0, 0.99);
    seldom(from, options, "mirostat_tau", 1, 8);
    seldom(from, options, "mirostat_eta", 0, 0.5);
    set_option(options, "adaptive_updt_w_cur", "%d", !one_in(from, 3));
    set_option(options, "mirostat", "%d", one_in(from, 5) ? 1 + roll(from, 2) : 0);
    set_option(options, "min_keep", "%d", ROLL_FROM(from, ((int[]){0, 0, 0, 1, 2, 7, 700})));
    random_penalties(from, options);
    if (one_in(from, 2)) {
        random_order(from, options);
    }
}
