/* Prints, for each kernel table that this processor runs, a digest of the tokens and the sums that
 * it gives on fixed input. tests/neon/run.sh compares an Arm build with the native one. It uses no
 * library, so that it needs nothing but a cross compiler. */
#include "core/random.h"
#include "core/sampler/feedback.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { TRIALS = 600, SIZE_LIMIT = 40000 };

static uint64_t counter;

static double between(double low, double high) {
    return low + (high - low) * random_unit(random_at(1, counter++));
}

static double sometimes(double off, double low, double high) {
    return between(0, 1) < 0.6 ? off : between(low, high);
}

static void fill_settings(double settings[SETTING_COUNT]) {
    settings[OPT_temp] = between(0.3, 2);
    settings[OPT_dynatemp_range] = sometimes(0, 0.1, 0.5);
    settings[OPT_dynatemp_exponent] = 1;
    settings[OPT_top_k] = floor(sometimes(0, 1, 400));
    settings[OPT_top_p] = sometimes(1, 0.3, 0.99);
    settings[OPT_min_p] = sometimes(0, 0.001, 0.2);
    settings[OPT_top_n_sigma] = sometimes(0, 0.5, 4);
    settings[OPT_typical_p] = sometimes(1, 0.3, 0.99);
    settings[OPT_tfs_z] = sometimes(1, 0.8, 0.99);
    settings[OPT_xtc_probability] = sometimes(0, 0.5, 1);
    settings[OPT_xtc_threshold] = 0.05;
    settings[OPT_adaptive_target] = sometimes(-1, 0, 1);
    settings[OPT_adaptive_updt_w_cur] = 1;
}

static uint64_t add_bits(uint64_t digest, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return random_at(digest, bits);
}

static uint64_t add_trial(uint64_t digest, pool *candidates, int trial) {
    static float logits[SIZE_LIMIT];
    double spread = between(0.5, 12);
    for (int32_t i = 0; i < candidates->vocab_size; i++) {
        double bell = between(-1, 1);
        bell *= fabs(between(-1, 1) * bell);
        logits[i] = between(0, 1) < 0.02 ? -INFINITY : (float)(spread * bell);
    }
    logits[0] = trial % 50 == 0 ? NAN : 0;
    if (pool_load(candidates, logits, POOL_LOWEST) != REINS_NO_TOKEN) {
        return digest + 1;
    }
    digest = add_bits(digest, mass_softmax(candidates).total);
    digest = add_bits(digest, mass_spread(candidates).deviation);

    double settings[SETTING_COUNT] = {0};
    fill_settings(settings);
    sampler_order order = {.members = (1U << SAMPLER_COUNT) - 1};
    for (; order.count < SAMPLER_COUNT; order.count++) {
        order.at[order.count] = (sampler_id)order.count;
    }
    adjustment_list none[PENALTY_SAMPLERS] = {0};
    chain_input input = {settings, &order, none, none, {0}, (uint64_t)trial};
    chain run;
    int32_t slot = chain_sample(&run, candidates, &input);
    return random_extend(add_bits(digest, pool_count(candidates, POOL_LOWEST)),
                         pool_token(candidates, slot));
}

int main(void) {
    for (int rank = 0; kernels_available(rank); rank++) {
        uint64_t digest = 0;
        counter = 0;
        for (int trial = 0; trial < TRIALS; trial++) {
            pool candidates;
            bool allocated =
                pool_init(&candidates, (int32_t)between(1, trial % 10 == 5 ? SIZE_LIMIT : 2000));
            candidates.kernels = kernels_available(rank);
            digest = allocated ? add_trial(digest, &candidates, trial) : digest;
            pool_free(&candidates);
            if (!allocated) {
                return 1;
            }
        }
        printf("%016llx %s\n", (unsigned long long)digest, kernels_available(rank)->name);
    }
    return 0;
}
