/* A retry from kept logits either says that they weren't enough, or draws what the whole row would.
 */
#include "core/random.h"
#include "core/sampler/feedback.h"
#include "core/sampler/kept.h"
#include "support/random_sampling.h"

#include <math.h>

enum { COUNT = 12000, RETRIES = 40 };

static int sufficed, fell_short;

static reins_token sample(pool *from, const chain_input *input, feedback *learnt) {
    chain run;
    int32_t slot = chain_sample(&run, from, input);
    *learnt = slot == NO_SLOT ? input->learnt : feedback_after(&run, slot);
    return slot == NO_SLOT ? REINS_NO_TOKEN : pool_token(from, slot);
}

static void retries_match(dice *from) {
    static float logits[COUNT];
    random_logits(from, logits, COUNT, true);
    reins_options *options = reins_options_new();
    random_settings(from, options);
    if (one_in(from, 2)) {
        set_option(options, "samplers", one_in(from, 2) ? "edkpmxt" : "edmxt");
        set_option(options, "mirostat", "0");
    }
    adjustment_list adjustments = {0};
    adjustment_list penalties[PENALTY_SAMPLERS] = {0};
    for (int i = roll(from, 3); i > 0; i--) {
        reins_token token = roll(from, COUNT);
        must(
            array_push(&adjustments, (adjustment){token, one_in(from, 3) ? 999 : 9, BY_SCRIPT, 0}));
    }
    double most = one_in(from, 3) ? 12 : 0;
    for (reins_token token = roll(from, 50); token < COUNT; token += 50) {
        must(array_push(&penalties[SAMPLER_DRY],
                        (adjustment){token, (float)roll_between(from, -5, most), BY_DRY, 0}));
    }
    sampler_order order = order_of_options(options);
    chain_input input = {options->number, &order, &adjustments, penalties, {0}, from->seed};

    pool whole;
    pool partial;
    kept_logits kept = {0};
    feedback learnt[2];
    must(pool_init(&whole, COUNT) && pool_init(&partial, COUNT));
    pool_load(&whole, logits, POOL_LOWEST);
    reins_token token = sample(&whole, &input, &learnt[0]);
    kept_store(&kept, &whole,
               &(kept_request){.prefix = 7,
                               .top_k = options_int(options, OPT_top_k),
                               .adjustments = &adjustments});
    must(!kept_load(&kept, 8, &partial) && kept_load(&kept, 7, &partial));
    for (int retry = 1; retry <= RETRIES && token != REINS_NO_TOKEN && partial.floor > POOL_LOWEST;
         retry++) {
        must(array_push(&adjustments,
                        (adjustment){token, one_in(from, 4) ? -3 : -INFINITY, BY_BAN, 0}));
        input.key = random_attempt(from->seed, retry);
        pool_reset(&whole);
        pool_reset(&partial);
        token = sample(&whole, &input, &learnt[0]);
        reins_token from_kept = sample(&partial, &input, &learnt[1]);
        bool enough = partial.reach >= partial.floor;
        must(!enough || (from_kept == token && learnt[0].mu == learnt[1].mu &&
                         learnt[0].weighted_sum == learnt[1].weighted_sum));
        *(enough ? &sufficed : &fell_short) += 1;
    }
    kept_free(&kept);
    pool_free(&whole);
    pool_free(&partial);
    array_free(&adjustments);
    array_free(&penalties[SAMPLER_DRY]);
    reins_options_free(options);
}

static void kept_logits_never_change_a_token(void **state) {
    (void)state;
    for_each_seed(500, retries_match);
    must(getenv("REINS_SEEDS") || (sufficed > 1000 && fell_short > 1000));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(kept_logits_never_change_a_token)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
