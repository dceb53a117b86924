/* The sampler's fast path: worked by hand, against its reference, and on every instruction set. */
#include "core/random.h"
#include "core/sampler/draw.h"
#include "core/sampler/feedback.h"
#include "support/random_sampling.h"
#include "support/reference_sampler.h"

#include <math.h>

typedef struct {
    reins_options *options;
    adjustment_list adjustments;
    adjustment_list penalties[PENALTY_SAMPLERS];
    sampler_order order;
    chain_input input;
    chain run;
    int32_t slot;
    pool pool;
} fixture;

static void fixture_init(fixture *self, int32_t count) {
    *self = (fixture){.options = reins_options_new()};
    must(self->options && pool_init(&self->pool, count));
    self->input = (chain_input){.settings = self->options->number,
                                .order = &self->order,
                                .adjustments = &self->adjustments,
                                .penalties = self->penalties};
}

static void fixture_free(fixture *self) {
    reins_options_free(self->options);
    array_free(&self->adjustments);
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        array_free(&self->penalties[i]);
    }
    pool_free(&self->pool);
}

static reins_token sample(fixture *self) {
    self->order = order_of_options(self->options);
    self->slot = chain_sample(&self->run, &self->pool, &self->input);
    return self->slot == NO_SLOT ? REINS_NO_TOKEN : pool_token(&self->pool, self->slot);
}

/* The tokens that survive `settings`, as digits, out of four with probabilities .1 .4 .2 .3. */
static void expect_survivors(const char *settings, const char *expected) {
    const float logits[] = {logf(0.1F), logf(0.4F), logf(0.2F), logf(0.3F)};
    fixture f;
    fixture_init(&f, 4);
    buffer all = {0};
    append(&all, "top_k 0 top_p 1 min_p 0 temp 1 %s", settings);
    slice rest = slice_of(all.at);
    for (slice name, value; slice_split(&rest, " ", &name) && slice_split(&rest, " ", &value);) {
        must(options_set(f.options, option_find(name, &(bool){0}), value, NULL) == REINS_OK);
    }
    pool_load(&f.pool, logits, POOL_LOWEST);
    must(sample(&f) != REINS_NO_TOKEN);
    char survivors[5] = {0};
    for (int32_t i = pool_select(&f.pool, POOL_LOWEST, INFINITY); i-- > 0;) {
        survivors[i] = (char)('0' + pool_token(&f.pool, f.pool.slots[i]));
    }
    require(strcmp(survivors, expected) == 0, "%s left %s", settings, survivors);
    array_free(&all);
    fixture_free(&f);
}

static void each_threshold_from_both_sides(void **state) {
    (void)state;
    expect_survivors("", "0123");
    expect_survivors("temp 0", "1");
    expect_survivors("top_k 1", "1");
    expect_survivors("top_k 3", "123");
    expect_survivors("top_k 9", "0123");
    expect_survivors("top_p 0", "1");
    expect_survivors("top_p 0.69", "13");
    expect_survivors("top_p 0.71", "123");
    expect_survivors("min_p 0.49", "123");
    expect_survivors("min_p 0.51", "13");
    expect_survivors("min_p 1", "1");
    /* The deviation is 0.5206, and token 2 lies ln 2 = 1.331 of those under the top. */
    expect_survivors("top_n_sigma 1.32", "13");
    expect_survivors("top_n_sigma 1.34", "123");
    expect_survivors("xtc_probability 1 xtc_threshold 0.19", "02");
    expect_survivors("xtc_probability 1 xtc_threshold 0.21", "023");
    expect_survivors("xtc_probability 1 xtc_threshold 0.35", "0123");
    expect_survivors("xtc_probability 1 xtc_threshold 0", "0");
    /* The entropy is 1.280, and the surprises are 2.303, 0.916, 1.609 and 1.204. */
    expect_survivors("typical_p 0.29", "3");
    expect_survivors("typical_p 0.31", "23");
    expect_survivors("typical_p 0.51", "123");
    expect_survivors("mirostat 2 mirostat_tau 0.86", "1");
    expect_survivors("mirostat 2 mirostat_tau 0.87", "13");
    /* At this temperature the weights are 16 9 4 1, which bend by 2 and by 2. */
    expect_survivors("samplers temperature;tfs temp 0.5 tfs_z 0.9", "1");
    expect_survivors("samplers temperature;tfs temp 0.5 tfs_z 0.9 min_keep 2", "0123");
    expect_survivors("top_p 0 min_keep 2", "13");
    expect_survivors("min_p 1 min_keep 3", "123");
    expect_survivors("typical_p 0 min_keep 2", "23");
    expect_survivors("xtc_probability 1 xtc_threshold 0.19 min_keep 3", "0123");
    expect_survivors("samplers mt temp 0.5 min_p 0.4", "123");
    expect_survivors("samplers tm temp 0.5 min_p 0.4", "13");
}

static void expect_distribution(pool *fast, const distribution *slow) {
    softmax of = mass_softmax(fast);
    int32_t count = pool_select(fast, POOL_LOWEST, INFINITY);
    require((size_t)count == slow->list.count, "%d tokens, not %zu", count, slow->list.count);
    double *expected = calloc((size_t)fast->vocab_size, sizeof *expected);
    must(expected);
    for (int32_t i = 0; i < count; i++) {
        expected[slow->list.at[i].token] = slow->list.at[i].probability + 1e-300;
    }
    for (int32_t i = 0; i < count; i++) {
        double wanted = expected[pool_token(fast, fast->slots[i])];
        double got = mass_probability(&of, pool_value(fast, fast->slots[i]));
        require(wanted > 0 && fabs(got - wanted) <= 2e-3 * wanted + 1e-6, "%g, not %g", got,
                wanted);
    }
    free(expected);
}

static void add_random_adjustments(dice *from, fixture *f) {
    for (int i = one_in(from, 2) ? roll(from, 8) : 0; i > 0; i--) {
        adjustment change = {roll(from, f->pool.vocab_size),
                             ROLL_FROM(from, ((float[]){-INFINITY, -4, 2, 15, 30, 999})),
                             one_in(from, 2) ? BY_SCRIPT : BY_LOGIT_BIAS, 0};
        must(array_push(&f->adjustments, change));
    }
}

static void add_random_penalties(dice *from, fixture *f, const float *logits) {
    for (int list = 0; list < PENALTY_SAMPLERS; list++) {
        int one_of = one_in(from, 2) ? INT32_MAX : 1 + f->pool.vocab_size / 20;
        for (reins_token token = 0; token < f->pool.vocab_size; token++) {
            if (one_in(from, one_of) ||
                (one_of < INT32_MAX && logits[token] > 25 && one_in(from, one_of / 50 + 2))) {
                adjustment change = {token, (float)roll_between(from, -6, 1), BY_DRY, 0};
                must(array_push(&f->penalties[list], change));
            }
        }
    }
    if (one_in(from, 2)) {
        f->input.learnt =
            (feedback){true, (float)roll_between(from, 0, 14), (float)roll_between(from, 0, 5), 5};
    }
}

static void expect_feedback(const fixture *f, const distribution *slow, reins_token token) {
    feedback got = feedback_after(&f->run, f->slot);
    feedback wanted = reference_feedback(slow, &f->input, token);
    must(got.has_mu == wanted.has_mu && fabsf(got.mu - wanted.mu) < 2e-3F);
    must(fabsf(got.weighted_sum - wanted.weighted_sum) < 2e-3F);
    must(fabsf(got.total_weight - wanted.total_weight) < 2e-3F);
}

static int compared, too_close;

static void agree_on(dice *from) {
    int32_t count = one_in(from, 25) ? 40000 + roll(from, 500)
                                     : 1 + roll(from, ROLL_FROM(from, ((int[]){4, 300, 3000})));
    fixture f;
    fixture_init(&f, count);
    float *logits = malloc((size_t)count * sizeof *logits);
    must(logits);
    random_logits(from, logits, count, true);
    random_settings(from, f.options);
    add_random_adjustments(from, &f);
    add_random_penalties(from, &f, logits);
    f.input.key = random_root(from->seed);
    f.order = order_of_options(f.options);

    distribution slow = reference_distribution(logits, count, &f.input);
    reins_token expected = reference_draw(&slow, f.input.key);
    *(slow.margin < 1 ? &too_close : &compared) += 1;
    reins_token first = REINS_NO_TOKEN;
    softmax first_softmax = {0};
    for (int rank = 0; (f.pool.kernels = kernels_available(rank)); rank++) {
        must(pool_load(&f.pool, logits, POOL_LOWEST) == REINS_NO_TOKEN);
        reins_token token = sample(&f);
        if (slow.margin >= 1) {
            require(token == expected, "%s drew %d, not %d", f.pool.kernels->name, token, expected);
        }
        if (slow.margin >= 1 && token != REINS_NO_TOKEN) {
            expect_distribution(&f.pool, &slow);
            expect_feedback(&f, &slow, token);
        }
        /* Between instruction sets there is no margin: every bit is the same. */
        softmax sums = token == REINS_NO_TOKEN ? first_softmax : mass_softmax(&f.pool);
        first = rank == 0 ? token : first;
        first_softmax = rank == 0 ? sums : first_softmax;
        must(token == first && sums.total == first_softmax.total &&
             sums.entropy == first_softmax.entropy);
    }
    array_free(&slow.list);
    free(logits);
    fixture_free(&f);
}

static void every_instruction_set_agrees_with_the_reference(void **state) {
    (void)state;
    for_each_seed(2000, agree_on);
    require(too_close <= compared / 8 + 1, "%d were too close to call, of %d", too_close, compared);
}

/* Draws from a few likely tokens, some in one group of the noise, and a tail that holds a third of
 * the mass. Returns the chi-square statistic over those likely ones and eight parts of the tail. */
static double chi_square_of_draws(int32_t count, double cut) {
    enum { DRAWS = 30000, LIKELY = 6, CELLS = LIKELY + 8 };
    const reins_token likely[LIKELY] = {0, 1, 127, 128, count / 2, count - 1};
    fixture f;
    fixture_init(&f, count);
    float *logits = malloc((size_t)count * sizeof *logits);
    int *cell = malloc((size_t)count * sizeof *cell);
    must(logits && cell);
    for (reins_token token = 0; token < count; token++) {
        logits[token] = (float)log(10.0 * (1 + token % 3) / (2 * count));
        cell[token] = LIKELY + token % 2 * 4 + (int)(4L * token / count);
    }
    for (int i = 0; i < LIKELY; i++) {
        logits[likely[i]] = (float)log(1 + i);
        cell[likely[i]] = i;
    }
    double expected[CELLS] = {0};
    double total = 0;
    for (reins_token token = 0; token < count; token++) {
        double weight = logits[token] >= cut ? exp((double)logits[token]) : 0;
        expected[cell[token]] += weight;
        total += weight;
    }
    int seen[CELLS] = {0};
    pool_load(&f.pool, logits, POOL_LOWEST);
    pool_cut(&f.pool, (float)cut);
    for (int draw = 0; draw < DRAWS; draw++) {
        seen[cell[pool_token(&f.pool, draw_slot(&f.pool, random_attempt(random_root(7), draw)))]]++;
    }
    double statistic = 0;
    for (int i = 0; i < CELLS; i++) {
        double mean = expected[i] / total * (double)DRAWS;
        statistic += pow(seen[i] - mean, 2) / fmax(mean, 1e-9);
    }
    free(logits);
    free(cell);
    fixture_free(&f);
    return statistic;
}

static void draws_follow_the_distribution(void **state) {
    (void)state;
    /* One honest sample in a thousand exceeds 34.5 with 13 degrees of freedom, and 20.5 with 5. */
    must(chi_square_of_draws(3000, POOL_LOWEST) < 34.5);
    must(chi_square_of_draws(30000, POOL_LOWEST) < 34.5);
    must(chi_square_of_draws(30000, -0.5) < 20.5);
}

static void a_forced_token_survives_every_sampler(dice *from) {
    enum { COUNT = 500 };
    float logits[COUNT];
    fixture f;
    fixture_init(&f, COUNT);
    random_logits(from, logits, COUNT, true);
    random_settings(from, f.options);
    set_option(f.options, "xtc_threshold", "0");
    set_option(f.options, "temp", "%d", roll(from, 100));
    reins_token forced = roll(from, COUNT);
    logits[forced] = -40;
    must(array_push(&f.adjustments, (adjustment){(forced + 1) % COUNT, 200, BY_SCRIPT, 2}));
    must(array_push(&f.adjustments, (adjustment){forced, 999, BY_SCRIPT, 1}));
    must(array_push(&f.penalties[SAMPLER_DRY], (adjustment){forced, -1e30F, BY_DRY, 99}));
    f.input.key = from->seed;
    pool_load(&f.pool, logits, POOL_LOWEST);
    must(sample(&f) == forced);

    must(array_push(&f.adjustments, (adjustment){forced, -INFINITY, BY_BAN, 0}));
    pool_reset(&f.pool);
    must(sample(&f) != forced);
    fixture_free(&f);
}

static void forcing_beats_samplers_and_a_mask_beats_forcing(void **state) {
    (void)state;
    for_each_seed(300, a_forced_token_survives_every_sampler);
}

static void bad_and_extreme_logits_have_defined_results(void **state) {
    (void)state;
    enum { COUNT = 2 * BLOCK + 5 };
    float logits[COUNT];
    fixture f;
    fixture_init(&f, COUNT);
    for (int rank = 0; (f.pool.kernels = kernels_available(rank)); rank++) {
        for (reins_token token = 0; token < COUNT; token++) {
            logits[token] = -INFINITY;
        }
        must(pool_load(&f.pool, logits, POOL_LOWEST) == REINS_NO_TOKEN);
        must(sample(&f) == REINS_NO_TOKEN);
        for (reins_token token = 0; token < COUNT; token++) {
            logits[token] = token % 3 == 0 ? NAN : token % 3 == 1 ? -NAN : INFINITY;
            must(pool_load(&f.pool, logits, POOL_LOWEST) == token);
            logits[token] = token % 2 ? FLT_MAX : -FLT_MAX;
        }
        /* Sums of these overflow, which is no NaN of the model's. Ties go to the lowest id. */
        set_option(f.options, "top_n_sigma", "1");
        set_option(f.options, "top_k", "1");
        must(pool_load(&f.pool, logits, POOL_LOWEST) == REINS_NO_TOKEN);
        must(sample(&f) == 1);
        set_option(f.options, "top_k", "0");
        pool_reset(&f.pool);
        must(sample(&f) % 2 == 1);
    }
    fixture_free(&f);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_threshold_from_both_sides),
        cmocka_unit_test(every_instruction_set_agrees_with_the_reference),
        cmocka_unit_test(draws_follow_the_distribution),
        cmocka_unit_test(forcing_beats_samplers_and_a_mask_beats_forcing),
        cmocka_unit_test(bad_and_extreme_logits_have_defined_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
