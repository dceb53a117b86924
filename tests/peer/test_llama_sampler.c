/* The llama_sampler in libllama's own chain, on the default model's vocabulary and made-up logits.
 */
#include "core/random.h"
#include "reins-llama.h"
#include "support/testing.h"

#include <llama.h>
#include <math.h>

enum { STEPS = 40, FIRST_LIKELY = 300, LIKELY = 24 };

static const struct llama_vocab *model_vocab;
static reins_llama *llama;
static int32_t width;
static float *row;
static llama_token_data *candidates;

static void fill_row(const token_list *after) {
    uint64_t key = 0;
    for (size_t i = 0; i < after->count; i++) {
        key = random_extend(key, after->at[i]);
    }
    for (int32_t token = 0; token < width; token++) {
        row[token] = -30;
    }
    for (int32_t token = FIRST_LIKELY; token < FIRST_LIKELY + LIKELY; token++) {
        row[token] = (float)(4 * random_unit(random_at(key, (uint64_t)token)));
    }
}

/* As llama_sampler_sample does, short of accepting. */
static llama_token choose_from_row(struct llama_sampler *chain) {
    for (int32_t token = 0; token < width; token++) {
        candidates[token] = (llama_token_data){token, row[token], 0};
    }
    llama_token_data_array all = {candidates, (size_t)width, -1, false};
    llama_sampler_apply(chain, &all);
    must(all.selected >= 0 && (size_t)all.selected < all.size);
    return all.data[all.selected].id;
}

static llama_token choose(struct llama_sampler *chain, const token_list *after) {
    fill_row(after);
    return choose_from_row(chain);
}

static void feed(struct llama_sampler *chain, token_list *tokens, llama_token token) {
    llama_sampler_accept(chain, token);
    must(array_push(tokens, token));
}

/* Controls that each remember something: a script, penalties over the prompt, bans and mirostat. */
static host host_of(int seed) {
    host made = {.options = reins_options_new()};
    must(made.options);
    set_option(made.options, "seed", "%d", seed);
    set_option(made.options, "script", "(\" Hello there\" : 999)\n\"there\"\n(-1: temp ~ 0.5)");
    set_option(made.options, "penalty_repeat", "1.5");
    set_option(made.options, "banned_regex", "[a-m] [a-m]");
    set_option(made.options, "mirostat", "%d", seed % 2 * 2);
    set_option(made.options, "rewind", "off");
    made.rules = reins_rules_new(reins_llama_vocab(llama), made.options, NULL);
    must(made.rules);
    return made;
}

static struct llama_sampler *chain_of(const host *with, struct llama_sampler *before) {
    struct llama_sampler *chain = llama_sampler_chain_init(llama_sampler_chain_default_params());
    if (before) {
        llama_sampler_chain_add(chain, before);
    }
    struct llama_sampler *ours = reins_llama_sampler_new(llama, with->rules, with->options, NULL);
    must(ours);
    llama_sampler_chain_add(chain, ours);
    llama_sampler_chain_add(chain, llama_sampler_init_dist(LLAMA_DEFAULT_SEED));
    return chain;
}

/* The chain, which has accepted `tokens`, and a generation after them write the same. */
static void expect_reply(dice *from, host *with, struct llama_sampler **chain, token_list *tokens) {
    reins_generation_free(with->generation);
    with->generation =
        reins_generation_new(with->rules, with->options, tokens->at, (int32_t)tokens->count, NULL);
    must(with->generation);
    for (int i = 0; i < STEPS; i++) {
        if (one_in(from, 8)) {
            struct llama_sampler *clone = llama_sampler_clone(*chain);
            llama_sampler_accept(*chain, choose(*chain, &(token_list){0}));
            llama_sampler_free(*chain);
            *chain = clone;
        }
        reins_step step;
        llama_token chosen = choose(*chain, tokens);
        must(reins_generation_sample(with->generation, row, &step, NULL) == REINS_OK);
        require(chosen == step.token, "at %d", i);
        feed(*chain, tokens, chosen);
    }
}

static void agrees_with_the_library(dice *from) {
    host with = host_of((int)from->seed);
    struct llama_sampler *chain = chain_of(&with, NULL);
    token_list tokens = {0};
    for (int reply = 0; reply < 4; reply++) {
        for (int prompt = roll(from, 6); prompt > 0; prompt--) {
            feed(chain, &tokens, FIRST_LIKELY + roll(from, LIKELY));
        }
        expect_reply(from, &with, &chain, &tokens);
        if (one_in(from, 2)) {
            feed(chain, &tokens, llama_vocab_eos(model_vocab));
        } else {
            llama_sampler_reset(chain);
            tokens.count = 0;
        }
    }
    array_free(&tokens);
    llama_sampler_free(chain);
    host_free(&with);
}

static void it_writes_what_the_library_does_across_clones_resets_and_turns(void **state) {
    (void)state;
    for_each_seed(6, agrees_with_the_library);
}

static void what_an_earlier_sampler_removed_stays_out(void **state) {
    (void)state;
    host with = host_of(2);
    struct llama_sampler *chain = chain_of(&with, llama_sampler_init_top_k(1));
    fill_row(&(token_list){0});
    row[FIRST_LIKELY] = 5;
    must(choose_from_row(chain) == FIRST_LIKELY);
    llama_sampler_free(chain);
    host_free(&with);
}

static void it_keeps_to_a_grammar(void **state) {
    (void)state;
    static const char source[] = "root ::= \"yes, \" [0-9]";
    const reins_vocab *vocab = reins_llama_vocab(llama);
    reins_options *options = reins_options_new();
    reins_rules *rules = reins_rules_new(vocab, options, NULL);
    reins_grammar *compiled = reins_grammar_new(vocab, source, strlen(source), NULL);
    struct llama_sampler *chain = chain_of(&(host){.options = options, .rules = rules}, NULL);
    must(reins_llama_sampler_use_grammar(chain, compiled, NULL) == REINS_ERROR_INPUT);
    must(reins_llama_sampler_use_grammar(llama_sampler_chain_get(chain, 0), compiled, NULL) ==
         REINS_OK);
    token_list tokens = {0};
    buffer text = {0};
    for (reins_token token; !vocab_is(vocab, token = choose(chain, &tokens), REINS_PIECE_END);) {
        llama_sampler_accept(chain, token);
        slice piece = vocab_text(vocab, token);
        must(array_push(&tokens, token) && buffer_append(&text, piece.bytes, piece.size));
    }
    must(text.count == strlen("yes, 0") && strncmp(text.at, "yes, ", strlen("yes, ")) == 0);
    array_free(&text);
    array_free(&tokens);
    llama_sampler_free(chain);
    reins_grammar_free(compiled);
    reins_rules_free(rules);
    reins_options_free(options);
}

static void a_failure_ends_the_text_until_a_reset(void **state) {
    (void)state;
    host with = host_of(2);
    struct llama_sampler *chain = chain_of(&with, NULL);
    const struct llama_sampler *ours = llama_sampler_chain_get(chain, 0);
    llama_token first = choose(chain, &(token_list){0});
    row[FIRST_LIKELY] = NAN;
    must(llama_vocab_is_eog(model_vocab, choose_from_row(chain)));
    must(llama_vocab_is_eog(model_vocab, choose(chain, &(token_list){0})));
    reins_error error;
    must(reins_llama_sampler_status(ours, &error) == REINS_ERROR_FAILED);
    must(strstr(error.message, "NaN"));
    llama_sampler_reset(chain);
    must(choose(chain, &(token_list){0}) == first);
    must(reins_llama_sampler_status(ours, NULL) == REINS_OK);
    must(reins_llama_sampler_status(chain, NULL) == REINS_ERROR_INPUT);
    llama_sampler_free(chain);
    host_free(&with);
}

int main(void) {
    struct llama_model_params params = llama_model_default_params();
    params.vocab_only = true;
    struct llama_model *model = llama_model_load_from_file(REINS_DEFAULT_MODEL, params);
    must(model);
    model_vocab = llama_model_get_vocab(model);
    width = llama_vocab_n_tokens(model_vocab);
    llama = reins_llama_new(model_vocab, NULL);
    row = malloc((size_t)width * sizeof *row);
    candidates = malloc((size_t)width * sizeof *candidates);
    must(llama && row && candidates);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_writes_what_the_library_does_across_clones_resets_and_turns),
        cmocka_unit_test(what_an_earlier_sampler_removed_stays_out),
        cmocka_unit_test(it_keeps_to_a_grammar),
        cmocka_unit_test(a_failure_ends_the_text_until_a_reset),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    free(candidates);
    free(row);
    reins_llama_free(llama);
    llama_model_free(model);
    return failed;
}
