/* Every sampler that libllama also has must keep the same tokens with the same probabilities. */
#include "cli/bench/peer.h"
#include "cli/bench/workload.h"
#include "core/generation/state.h"
#include "core/sampler/feedback.h"
#include "engine/llama/llama_backend.h"
#include "support/random_sampling.h"
#include "support/reference_sampler.h"

#include <math.h>
#include <stdio.h>

enum { CONTEXT = 4096, STEPS = 4 };

static struct {
    backend *model;
    struct llama_model *vocab_only; /* for libllama's sequence breakers */
    float *rows;
    token_list words; /* tokens for histories, with breakers among them */
} real;

static struct {
    int agreed, rounding, undefined;
} tally;

static bool same_distribution(pool *ours, llama_token_data_array theirs) {
    softmax of = mass_softmax(ours);
    int32_t kept = 0;
    for (size_t i = 0; i < theirs.size; i++) {
        if (theirs.data[i].logit == -INFINITY) {
            continue;
        }
        kept++;
        int32_t slot = pool_find(ours, theirs.data[i].id);
        if (slot == NO_SLOT || pool_value(ours, slot) < ours->cutoff ||
            !(fabs(mass_probability(&of, pool_value(ours, slot)) - theirs.data[i].p) <=
              2e-3 * theirs.data[i].p + 1e-6)) {
            return false;
        }
    }
    return kept == pool_count(ours, POOL_LOWEST);
}

/* Runs libllama's samplers one by one, and looks for what it has no defined result for: a
 * probability of 0 makes typical's entropy NaN and mirostat's fit infinite, and mirostat's k can
 * overflow an int. */
static bool is_undefined(const peer *theirs, const float *logits, const chain *ours) {
    llama_token_data_array array = {theirs->candidates, (size_t)theirs->vocab_size, -1, false};
    for (llama_token token = 0; token < theirs->vocab_size; token++) {
        array.data[token] = (llama_token_data){token, logits[token], 0};
    }
    for (int i = 0; i < llama_sampler_chain_n(theirs->chain); i++) {
        struct llama_sampler *stage = llama_sampler_chain_get(theirs->chain, i);
        float top = -INFINITY;
        float bottom = INFINITY;
        for (size_t at = 0; at < array.size; at++) {
            top = fmaxf(top, array.data[at].logit);
            bottom = fminf(bottom, array.data[at].logit);
        }
        bool underflows = !(top - bottom < 80);
        if (strcmp(llama_sampler_name(stage), "mirostat") == 0) {
            return underflows || ours->pool->cutoff == POOL_LOWEST;
        }
        if (underflows && strcmp(llama_sampler_name(stage), "typical") == 0) {
            return true;
        }
        llama_sampler_apply(stage, &array);
    }
    return false;
}

/* Returns whether both can go on to another token. */
static bool compare_step(reins_generation *ours, peer *theirs, const float *logits) {
    must(generation_derive(ours));
    chain_input input = generation_input(ours);
    chain run;
    pool_load(&ours->pool, logits, POOL_LOWEST);
    if (!chain_apply(&run, &ours->pool, &input)) {
        return false;
    }
    llama_token_data_array array = peer_apply(theirs, logits);
    if (!same_distribution(&ours->pool, array)) {
        if (is_undefined(theirs, logits, &run)) {
            tally.undefined++;
            return false;
        }
        /* libllama adds up probabilities in floats, so its rounding grows with the vocabulary. */
        distribution slow = reference_distribution(logits, ours->vocab->count, &input);
        require(slow.margin < 3 + ours->vocab->count / 400.0, "libllama keeps %zu and Reins %d",
                array.size, pool_count(&ours->pool, POOL_LOWEST));
        array_free(&slow.list);
        tally.rounding++;
        return false;
    }
    tally.agreed++;
    reins_token token = array.data[array.selected].id;
    feedback learnt = feedback_after(&run, pool_find(&ours->pool, token));
    llama_sampler_accept(theirs->chain, token);
    must(generation_push(ours, token));
    return draw_log_add(&ours->draws, generation_length(ours) - 1, learnt, &ours->now.choices);
}

static reins_options *shared_settings(dice *from) {
    reins_options *options = reins_options_new();
    random_settings(from, options);
    set_option(options, "tfs_z", "1");
    set_option(options, "adaptive_updt_w_cur", "1");
    set_option(options, "xtc_probability", "%d", one_in(from, 2));
    /* A temperature of 0 makes libllama's later samplers see masks; alone, it is just the top
     * token. */
    set_option(options, "temp", "%.2f", fmax(options->number[OPT_temp], 0.3));
    return options;
}

static void compare(const reins_vocab *vocab, const struct llama_vocab *their_vocab,
                    reins_options *options, const token_list *past, const float *rows) {
    reins_rules *rules = reins_rules_new(vocab, options, NULL);
    must(rules);
    reins_generation *ours =
        reins_generation_new(rules, options, past->at, (int32_t)past->count, NULL);
    peer theirs;
    must(ours && peer_init(&theirs, options, vocab->count, CONTEXT, their_vocab));
    for (size_t i = 0; i < past->count; i++) {
        llama_sampler_accept(theirs.chain, past->at[i]);
    }
    for (size_t step = 0;
         step < STEPS && compare_step(ours, &theirs, rows + step * (size_t)vocab->count);) {
        step++;
    }
    peer_free(&theirs);
    reins_generation_free(ours);
    reins_rules_free(rules);
    reins_options_free(options);
}

static void on_random_logits(dice *from) {
    int32_t count = 8 + roll(from, one_in(from, 4) ? 3000 : 200);
    reins_vocab *vocab = workload_vocab(count);
    float *rows = malloc(STEPS * (size_t)count * sizeof *rows);
    must(vocab && rows);
    for (size_t step = 0; step < STEPS; step++) {
        random_logits(from, rows + step * (size_t)count, count, false);
    }
    token_list past = {0};
    random_history(from, &past, (size_t)roll(from, 200), one_in(from, 2) ? 8 : count);
    compare(vocab, NULL, shared_settings(from), &past, rows);
    array_free(&past);
    free(rows);
    reins_vocab_free(vocab);
}

static void on_recorded_logits(dice *from) {
    static const char *const texts[] = {"\n", ":", "\"", ", and", "y with", "ay"};
    reins_options *options = shared_settings(from);
    set_option(options, "dry_sequence_breakers", "%s", ROLL_FROM(from, texts));
    set_option(options, "dry_sequence_breakers", "%s", ROLL_FROM(from, texts));
    token_list past = {0};
    for (int i = roll(from, 8); i >= 0; i--) {
        int start = roll(from, 6);
        for (int at = start, end = start + roll(from, (int)real.words.count - 6); at <= end; at++) {
            must(array_push(&past, real.words.at[at]));
        }
    }
    const reins_vocab *vocab = real.model->vocab;
    size_t first_row = (size_t)roll(from, WORKLOAD_ROWS - STEPS);
    compare(vocab, llama_model_get_vocab(real.vocab_only), options, &past,
            real.rows + first_row * (size_t)vocab->count);
    array_free(&past);
}

static void run_and_tally(int seeds, void (*property)(dice *from)) {
    tally.agreed = tally.rounding = tally.undefined = 0;
    for_each_seed(seeds, property);
    print_message(
        "%d agreed, %d differed at a threshold within rounding, %d undefined in libllama\n",
        tally.agreed, tally.rounding, tally.undefined);
    must(getenv("REINS_SEEDS") ||
         (tally.rounding < tally.agreed / 15 && tally.undefined < tally.agreed / 8));
}

static void random_logits_settings_orders_and_histories(void **state) {
    (void)state;
    run_and_tally(4000, on_random_logits);
}

static void ignore_note(const char *message) {
    (void)message;
}

static void the_real_models_logits_and_vocabulary(void **state) {
    (void)state;
    reins_options *options = reins_options_new();
    llama_backend_request request = {
        .path = REINS_DEFAULT_MODEL, .options = options, .sequence_count = 1, .note = ignore_note};
    reins_error error;
    require(llama_backend_open(&request, &real.model, &error) == REINS_OK, "%s", error.message);
    struct llama_model_params parameters = llama_model_default_params();
    parameters.vocab_only = true;
    real.vocab_only = llama_model_load_from_file(REINS_DEFAULT_MODEL, parameters);
    real.rows = calloc(WORKLOAD_ROWS * (size_t)real.model->vocab->count, sizeof *real.rows);
    must(real.vocab_only && real.rows &&
         workload_record(real.model, real.rows, &error) == REINS_OK);
    slice words =
        slice_of("A boy with a bucket said: the boat goes away, and then \"a little\"\nfurther on");
    must(real.model->tokenize(real.model, words, 0, NEVER_CANCEL, &real.words, &error) == REINS_OK);

    run_and_tally(150, on_recorded_logits);
    array_free(&real.words);
    free(real.rows);
    llama_model_free(real.vocab_only);
    real.model->close(real.model);
    reins_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_logits_settings_orders_and_histories),
        cmocka_unit_test(the_real_models_logits_and_vocabulary),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
