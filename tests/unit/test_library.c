/* The public header's promises, as a host meets them. */
#include "core/generation/state.h"
#include "support/testing.h"

#include <math.h>

enum { COUNT = END_TOKEN + 1 };

static host host_with(const char *name, const char *value) {
    host self = {.vocab = vocab_of_words(""), .options = reins_options_new()};
    set_option(self.options, "temp", "0");
    set_option(self.options, name, "%s", value);
    self.rules = reins_rules_new(self.vocab, self.options, NULL);
    must(self.rules);
    self.generation = reins_generation_new(self.rules, self.options, NULL, 0, NULL);
    must(self.generation);
    return self;
}

/* Samples from a row that prefers `best`, and then `z`. */
static reins_step offer(const host *self, char best) {
    float logits[COUNT] = {['z'] = 1};
    logits[(int)best] = 2;
    reins_step step;
    must(reins_generation_sample(self->generation, logits, &step, NULL) == REINS_OK);
    return step;
}

static const char *released(const host *self) {
    size_t size;
    const char *text = reins_generation_release(self->generation, &size);
    must(strlen(text) == size);
    return text;
}

static void a_step_says_what_to_keep_and_what_to_add(void **state) {
    (void)state;
    host h = host_with("banned_strings", "abc");
    offer(&h, 'x');
    offer(&h, 'a');
    reins_step step = offer(&h, 'b');
    must(step.position == 2 && step.token == 'b' && step.finish == REINS_RUNNING);
    assert_string_equal(released(&h), "x");
    assert_string_equal(released(&h), "");
    step = offer(&h, 'c');
    must(step.position == 1 && step.token == 'z');
    assert_string_equal(released(&h), "z");
    must(reins_generation_stat(h.generation, "rewinds") == 1);
    must(reins_generation_stat(h.generation, "released") == 2);
    must(reins_generation_stat(h.generation, "no such figure") == -1);
    host_free(&h);
}

static void released_tokens_cannot_be_taken_back(void **state) {
    (void)state;
    host h = host_with("stop", "ab");
    offer(&h, 'x');
    offer(&h, 'a');
    must(reins_generation_rewind(h.generation, 0, NULL) == REINS_ERROR_INPUT);
    must(reins_generation_rewind(h.generation, 3, NULL) == REINS_ERROR_INPUT);
    must(reins_generation_rewind(h.generation, 1, NULL) == REINS_OK);
    must(offer(&h, 'b').finish == REINS_RUNNING);
    assert_string_equal(released(&h), "xb");
    host_free(&h);
}

static void nan_fails_and_leaves_the_generation_usable(void **state) {
    (void)state;
    host h = host_with("banned_strings", "abc");
    offer(&h, 'a');
    float logits[COUNT] = {[9] = NAN};
    reins_step step;
    reins_error error;
    must(reins_generation_sample(h.generation, logits, &step, &error) == REINS_ERROR_FAILED);
    require(strstr(error.message, "NaN") && strstr(error.message, "token 9"), "%s", error.message);
    must(offer(&h, 'b').position == 1);
    reins_generation_cancel(h.generation);
    assert_string_equal(released(&h), "ab");
    must(reins_generation_accept(h.generation, 'c', &error) == REINS_ERROR_INPUT);
    assert_string_equal(error.message, "the generation has ended");
    host_free(&h);
}

static void cancelling_drops_held_text_that_would_end_as_a_ban(void **state) {
    (void)state;
    host h = host_with("banned_strings", "\uFFFD");
    offer(&h, 'x');
    must(reins_generation_accept(h.generation, 'y', NULL) == REINS_OK);
    must(reins_generation_accept(h.generation, 0xE6, NULL) == REINS_OK);
    reins_generation_cancel(h.generation);
    assert_string_equal(released(&h), "xy");
    host_free(&h);
}

static void probabilities_are_kept_for_the_tokens_that_stand(void **state) {
    (void)state;
    for (int after = 0; after <= 1; after++) {
        host h = host_with("banned_strings", "ab");
        reins_generation_free(h.generation);
        set_option(h.options, "n_probs", "2");
        set_option(h.options, "post_sampling_probs", "%d", after);
        h.generation = reins_generation_new(h.rules, h.options, NULL, 0, NULL);
        offer(&h, 'a');
        must(offer(&h, 'b').token == 'z');

        int32_t count;
        must(!reins_generation_choices(h.generation, 1, &count) && count == 0);
        const reins_choice *choices = reins_generation_choices(h.generation, 0, &count);
        must(choices && count == (after ? 2 : 3) && choices[0].token == 'z');
        double log_total = log(exp(2) + exp(1) + (COUNT - 2));
        must(fabs(choices[0].logprob - (after ? 0 : 1 - log_total)) < 1e-5);
        must(choices[1].token == (after ? 'z' : 'a'));
        must(fabs(choices[1].logprob - (after ? 0 : 2 - log_total)) < 1e-5);
        host_free(&h);
    }
}

static void mirostat_and_adaptive_p_forget_rewound_tokens(void **state) {
    (void)state;
    for (int mirostat = 0; mirostat <= 2; mirostat++) {
        /* The stop keeps every token held. */
        host h = host_with("stop", "abcde");
        reins_generation_free(h.generation);
        set_option(h.options, "mirostat", "%d", mirostat);
        set_option(h.options, "adaptive_target", "0.3");
        h.generation = reins_generation_new(h.rules, h.options, NULL, 0, NULL);
        offer(&h, 'a');
        feedback before = draw_log_learnt(&h.generation->draws);
        offer(&h, 'b');
        offer(&h, 'c');
        offer(&h, 'd');
        feedback later = draw_log_learnt(&h.generation->draws);
        must(mirostat ? later.mu > before.mu : later.weighted_sum > before.weighted_sum);
        must(reins_generation_rewind(h.generation, 1, NULL) == REINS_OK);
        later = draw_log_learnt(&h.generation->draws);
        must(later.mu == before.mu && later.weighted_sum == before.weighted_sum &&
             later.total_weight == before.total_weight);
        host_free(&h);
    }
}

static void tokens_outside_the_vocabulary_are_refused(void **state) {
    (void)state;
    host h = host_with("seed", "1");
    reins_error error;
    must(reins_generation_accept(h.generation, COUNT, &error) == REINS_ERROR_INPUT);
    must(!reins_generation_new(h.rules, h.options, &(reins_token){-1}, 1, &error));
    set_option(h.options, "logit_bias", "257+1");
    must(!reins_rules_new(h.vocab, h.options, &error));
    assert_string_equal(error.message,
                        "logit_bias: there is no token 257: the vocabulary ends at 256");
    must(!reins_vocab_new(&(reins_piece){"a", 1, 8}, 1, NULL, NULL, &error));
    must(!reins_vocab_new(NULL, 0, NULL, NULL, &error) && error.status == REINS_ERROR_INPUT);
    host_free(&h);
}

/* Like SentencePiece, it puts a space before a text, unless the text is "ab". */
static int32_t spacing_tokenizer(void *user, const char *text, size_t size, reins_token *tokens,
                                 int32_t capacity) {
    (void)user;
    must(capacity >= 3);
    bool exact = size == 2 && memcmp(text, "ab", 2) == 0;
    memcpy(tokens, exact ? (reins_token[]){0, 1, 0} : (reins_token[]){2, 3, 0}, 3 * sizeof *tokens);
    return exact ? 2 : 3;
}

static void phrases_are_spelled_exactly(void **state) {
    (void)state;
    const reins_piece pieces[] = {{"a", 1, 0}, {"b", 1, 0}, {" ", 1, 0}, {"ab", 2, 0}};
    reins_vocab *vocab = reins_vocab_new(pieces, 4, spacing_tokenizer, NULL, NULL);
    token_list tokens = {0};
    must(vocab_spell(vocab, slice_of("ab"), &tokens, NULL) == REINS_OK);
    must(vocab_spell(vocab, slice_of("aba"), &tokens, NULL) == REINS_OK);
    must(tokens.count == 4 &&
         !memcmp(tokens.at, (reins_token[]){0, 1, 3, 0}, 4 * sizeof *tokens.at));

    reins_options *options = reins_options_new();
    set_option(options, "script", "\n  (\"abc\" : 5)");
    reins_error error;
    must(!reins_rules_new(vocab, options, &error) && error.line == 2 && error.column == 4);
    assert_string_equal(error.message, "this model's tokens can't spell \"abc\"");
    reins_options_free(options);
    array_free(&tokens);
    reins_vocab_free(vocab);
}

static void expect_part(const host *self, const char *text, reins_part expected) {
    size_t size;
    reins_part part;
    const char *bytes = reins_generation_release_part(self->generation, &size, &part);
    must(size == strlen(text) && memcmp(bytes, text, size) == 0 && (size == 0 || part == expected));
}

static void text_can_be_collected_in_parts_or_whole(void **state) {
    (void)state;
    host h = host_with("reasoning_tokens", "(,)");
    for (const char *next = "ab(cd)e"; *next; next++) {
        offer(&h, *next);
    }
    expect_part(&h, "ab", REINS_PART_ANSWER);
    expect_part(&h, "(", REINS_PART_TAG);
    offer(&h, 'f');
    expect_part(&h, "cd", REINS_PART_REASONING);
    assert_string_equal(released(&h), ")ef");
    expect_part(&h, "", REINS_PART_ANSWER);
    host_free(&h);
}

static void a_draft_leaves_the_tokens_alone_and_is_counted(void **state) {
    (void)state;
    host h = host_with("script", "(\"abcd\" : 999)");
    reins_token guesses[3];
    int32_t length;
    must(reins_generation_draft(h.generation, NULL, guesses, 0) == 0);
    must(reins_generation_draft(h.generation, NULL, guesses, 3) == 3);
    reins_generation_tokens(h.generation, &length);
    must(length == 0);
    for (int i = 0; i < 3; i++) {
        must(guesses[i] == "abc"[i] && offer(&h, 'x').token == guesses[i]);
    }
    must(reins_generation_stat(h.generation, "drafted") == 3);
    must(reins_generation_stat(h.generation, "forced_accepted") == 3);
    must(reins_generation_stat(h.generation, "forced_rewinds") == -1);
    host_free(&h);
}

static const char *described(const host *self, const char *name) {
    size_t size;
    const char *text = reins_generation_describe(self->generation, name, &size);
    must(text ? strlen(text) == size : size == 0);
    return text;
}

static void an_ending_is_described(void **state) {
    (void)state;
    host h = host_with("stop", "ab");
    offer(&h, 'a');
    assert_string_equal(described(&h, "stop"), "");
    assert_string_equal(reins_finish_name(offer(&h, 'b').finish), "stop");
    assert_string_equal(described(&h, "stop"), "ab");
    assert_string_equal(described(&h, "dead_end"), "");
    assert_null(described(&h, "no such text"));
    host_free(&h);

    h = host_with("ignore_eos", "on");
    float logits[COUNT];
    for (reins_token token = 0; token < COUNT; token++) {
        logits[token] = token == END_TOKEN ? 0 : -INFINITY;
    }
    reins_step step;
    must(reins_generation_sample(h.generation, logits, &step, NULL) == REINS_OK);
    assert_string_equal(reins_finish_name(step.finish), "dead_end");
    assert_string_equal(described(&h, "dead_end"),
                        "the bans and masks left no token to choose; ignore_eos masks the end");
    host_free(&h);
}

static void a_grammar_holds_a_generation_and_its_clone(void **state) {
    (void)state;
    static const char source[] = "root ::= \"no\"";
    host h = host_with("seed", "1");
    host other = host_with("seed", "1");
    reins_error error;
    assert_null(reins_grammar_new(h.vocab, source, sizeof source - 2, &error));
    must(error.status == REINS_ERROR_INPUT && error.line == 1);
    reins_grammar *only_no = reins_grammar_new(h.vocab, source, sizeof source - 1, NULL);
    must(reins_generation_use_grammar(other.generation, only_no, NULL) == REINS_ERROR_INPUT);
    must(reins_generation_use_grammar(h.generation, only_no, NULL) == REINS_OK);
    must(reins_generation_use_grammar(h.generation, only_no, NULL) == REINS_ERROR_INPUT);
    must(offer(&h, 'y').token == 'n');
    reins_generation *clone = reins_generation_clone(h.generation, NULL);
    reins_generation_free(h.generation);
    h.generation = clone;
    must(offer(&h, 'e').token == 'o');
    must(offer(&h, 's').finish == REINS_FINISH_STOP);
    reins_generation_free(h.generation);
    h.generation = NULL;
    reins_grammar_free(only_no);
    host_free(&other);
    host_free(&h);
}

static void a_call_that_has_yielded_can_only_go_on_or_be_cancelled(void **state) {
    (void)state;
    for (int cancels = 0; cancels < 2; cancels++) {
        host h = host_with("banned_regex", "[a-y]");
        reins_generation_set_budget(h.generation, 0);
        float logits[COUNT] = {['a'] = 3, ['b'] = 2, ['z'] = 1};
        reins_step step;
        reins_error error = {0};
        must(reins_generation_sample(h.generation, logits, &step, &error) == REINS_YIELDED);
        must(error.status == REINS_OK);
        must(reins_generation_accept(h.generation, 'z', NULL) == REINS_ERROR_INPUT);
        must(reins_generation_rewind(h.generation, 0, NULL) == REINS_ERROR_INPUT);
        assert_null(reins_generation_clone(h.generation, &error));
        assert_non_null(strstr(error.message, "has yielded"));
        if (cancels) {
            reins_generation_cancel(h.generation);
        }
        float moved[COUNT];
        memcpy(moved, logits, sizeof moved);
        memset(logits, 0, sizeof logits);
        reins_status status;
        do {
            status = reins_generation_sample(h.generation, moved, &step, NULL);
        } while (status == REINS_YIELDED);
        must(status == (cancels ? REINS_ERROR_INPUT : REINS_OK));
        assert_string_equal(released(&h), cancels ? "" : "z");
        host_free(&h);
    }
}

static void note_option(void *user, const char *spelling, size_t size, const char *name,
                        uint32_t traits) {
    append(user, "%.*s=%s:%u ", (int)size, spelling, name, traits);
}

static void options_are_listed_with_their_aliases(void **state) {
    (void)state;
    buffer all = {0};
    reins_options_list(note_option, &all);
    assert_non_null(strstr(text_of(&all), " temperature=temp:0 "));
    assert_non_null(strstr(text_of(&all), " banned_strings=banned_strings:3 "));
    assert_non_null(strstr(text_of(&all), " script=script:2 "));
    assert_null(strstr(text_of(&all), " port="));
    array_free(&all);
}

static void a_rule_that_is_set_too_late_is_named(void **state) {
    (void)state;
    reins_vocab *vocab = vocab_of_words("a");
    reins_options *options = reins_options_new();
    set_option(options, "banned_strings", "one");
    reins_rules *rules = reins_rules_new(vocab, options, NULL);
    set_option(options, "temp", "0.3");
    assert_null(reins_rules_outdated(rules, options));
    set_option(options, "banned_strings", "two");
    assert_string_equal(reins_rules_outdated(rules, options), "banned_strings");
    reins_rules_free(rules);
    reins_options_free(options);
    reins_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_says_what_to_keep_and_what_to_add),
        cmocka_unit_test(released_tokens_cannot_be_taken_back),
        cmocka_unit_test(nan_fails_and_leaves_the_generation_usable),
        cmocka_unit_test(cancelling_drops_held_text_that_would_end_as_a_ban),
        cmocka_unit_test(probabilities_are_kept_for_the_tokens_that_stand),
        cmocka_unit_test(mirostat_and_adaptive_p_forget_rewound_tokens),
        cmocka_unit_test(tokens_outside_the_vocabulary_are_refused),
        cmocka_unit_test(text_can_be_collected_in_parts_or_whole),
        cmocka_unit_test(a_draft_leaves_the_tokens_alone_and_is_counted),
        cmocka_unit_test(phrases_are_spelled_exactly),
        cmocka_unit_test(a_rule_that_is_set_too_late_is_named),
        cmocka_unit_test(an_ending_is_described),
        cmocka_unit_test(a_grammar_holds_a_generation_and_its_clone),
        cmocka_unit_test(a_call_that_has_yielded_can_only_go_on_or_be_cancelled),
        cmocka_unit_test(options_are_listed_with_their_aliases),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
