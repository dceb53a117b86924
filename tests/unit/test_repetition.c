/* The history index and the penalties on it: the definition's cases, and brute force. */
#include "core/repetition/repetition.h"
#include "support/random_sampling.h"
#include "support/reference_repetition.h"

typedef struct {
    reins_vocab *vocab;
    reins_options *options;
    breakers breaking;
    sampler_order order;
    repetition fast;
    token_list history;
} fixture;

/* Tokens 0 to 9 are words, then a part of a word, a breaker and a special token. */
static void fixture_init(fixture *self) {
    static const char *const words[] = {" a", " b", " c", " d",  " e", " f", " g",
                                        " h", " i", " j", "ing", ":",  "<t>"};
    string_list pieces = {0};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        must(string_list_add(&pieces, words[i], strlen(words[i])));
    }
    *self = (fixture){.vocab = vocab_of(&pieces), .options = reins_options_new()};
    string_list_free(&pieces);
}

/* Takes `history` as the prompt. */
static void fixture_start(fixture *self) {
    seqrep_config config;
    self->order = order_of_options(self->options);
    must(seqrep_configure(&config, self->options, NULL) == REINS_OK);
    must(breakers_compile(&self->breaking, self->options, self->vocab, NULL) == REINS_OK);
    must(repetition_init(&self->fast, self->vocab, &self->breaking, &config, self->history.at,
                         (int32_t)self->history.count));
}

static void fixture_free(fixture *self) {
    repetition_free(&self->fast);
    breakers_free(&self->breaking);
    array_free(&self->history);
    reins_options_free(self->options);
    reins_vocab_free(self->vocab);
}

static long penalised, long_repeats;

static void expect_brute_force(fixture *self) {
    repetition_input in = {self->vocab, self->options, self->options->number, &self->history};
    adjustment_list slow[PENALTY_SAMPLERS] = {0};
    reference_penalties(&in, slow);
    must(repetition_derive(&self->fast, self->options->number, &self->order));
    for (int list = 0; list < PENALTY_SAMPLERS; list++) {
        const adjustment_list *fast = &self->fast.lists[list];
        require(fast->count == slow[list].count, "list %d has %zu, not %zu", list, fast->count,
                slow[list].count);
        for (const adjustment *wanted = slow[list].at;
             wanted && wanted < slow[list].at + fast->count; wanted++) {
            bool found = false;
            for (const adjustment *got = fast->at; got < fast->at + fast->count; got++) {
                found |= got->token == wanted->token && got->detail == wanted->detail &&
                         got->delta == wanted->delta && got->by == wanted->by;
            }
            require(found, "list %d lacks token %d at %d", list, wanted->token, wanted->detail);
        }
        penalised += list == SAMPLER_SEQREP ? (long)fast->count : 0;
        array_free(&slow[list]);
    }
    int32_t start;
    must(seqrep_long_repeat(&self->fast.fuzzy, &start) && start == reference_long_repeat(&in));
    long_repeats += start != NO_POSITION;
}

/* `expected` lists each h with its length. */
static void expect_case(const char *digits, int tolerance, int merge, int shortest,
                        const char *expected) {
    fixture f;
    fixture_init(&f);
    for (const char *digit = digits; *digit; digit++) {
        must(array_push(&f.history, *digit - '0'));
    }
    set_option(f.options, "seqrep_min_length", "%d", shortest);
    set_option(f.options, "seqrep_tolerance", "%d", tolerance);
    set_option(f.options, "seqrep_merge", "%d", merge);
    fixture_start(&f);
    buffer found = {0};
    for (int h = 0; (size_t)h + 1 < f.history.count; h++) {
        int length = reference_length(&(repetition_input){f.vocab, f.options, NULL, &f.history}, h);
        if (length >= shortest) {
            append(&found, "(%d %d %d)", h, f.history.at[h + 1], length);
        }
    }
    require(expected[0] == '~' ? strstr(text_of(&found), expected + 1) != NULL
                               : strcmp(text_of(&found), expected) == 0,
            "%s gave %s", digits, text_of(&found));
    expect_brute_force(&f);
    array_free(&found);
    fixture_free(&f);
}

static void the_cases_of_the_definition(void **state) {
    (void)state;
    expect_case("1234123", 0, 1, 3, "(2 4 3)");
    expect_case("1234103", 0, 1, 3, "");
    expect_case("1234103", 1, 1, 3, "(2 4 3)");
    expect_case("1111", 0, 1, 3, "(2 1 3)");
    expect_case("16631234123", 1, 2, 3, "(3 1 3)(6 4 4)(7 1 3)");
    expect_case("12312341663", 1, 2, 3, "(2 1 3)(5 4 3)");
    /* Keeping only the furthest point on each diagonal would miss this one. */
    expect_case("13122111", 3, 2, 5, "~(4 1 5)");
}

static void equals_brute_force(dice *from) {
    fixture f;
    fixture_init(&f);
    random_settings(from, f.options);
    random_seqrep(from, f.options);
    /* Long histories have cycles to leap over, and outgrow the index's first table. */
    bool is_long = one_in(from, 12) && options_int(f.options, OPT_seqrep_tolerance) < 3;
    int32_t alphabet = ROLL_FROM(from, ((int[]){2, 4, 10, 13}));
    random_history(from, &f.history, (size_t)roll(from, is_long ? 2500 : 30), alphabet);
    size_t prompt = f.history.count;
    fixture_start(&f);
    for (int turn = 0; turn < 8; turn++) {
        size_t known = f.history.count;
        random_history(from, &f.history, (size_t)roll(from, is_long && one_in(from, 2) ? 900 : 12),
                       alphabet);
        for (size_t i = known; i < f.history.count; i++) {
            must(repetition_push(&f.fast, f.history.at[i]));
        }
        expect_brute_force(&f);
        f.history.count -= (size_t)roll(from, (int)(f.history.count - prompt) / 2 + 1);
        repetition_rewind(&f.fast, (int32_t)(f.history.count - prompt));
        /* As a script would. */
        set_option(f.options, "penalty_last_n", "%d", roll(from, 40) - 1);
        set_option(f.options, "dry_allowed_length", "%d", roll(from, 6));
        expect_brute_force(&f);
    }
    fixture_free(&f);
}

static void random_histories_with_rewinds(void **state) {
    (void)state;
    for_each_seed(500, equals_brute_force);
    must(getenv("REINS_SEEDS") || (penalised > 5000 && long_repeats > 500));
}

static int places_searched(int32_t period, int32_t count, bool then_other_text) {
    history past = {0};
    for (int32_t i = 0; i < count; i++) {
        must(history_push(&past, then_other_text && i == count - 20 ? 9 : i % period / 2));
    }
    must(history_index(&past, 2));
    must(history_bytes(&past) < 20 * past.tokens.count);
    history_search search = history_find(&past, 2, count - 1, 0, 64);
    int places = 0;
    while (history_next(&search) != NO_POSITION) {
        places++;
    }
    history_free(&past);
    return places;
}

static void a_loop_gives_few_places_however_long(void **state) {
    (void)state;
    for (int32_t period = 1; period <= 7; period += 6) {
        must(places_searched(period, 300000, false) < 140);
        must(places_searched(period, 300000, true) < 160);
    }
}

static void a_word_goes_on_only_from_a_letter_to_a_letter(void **state) {
    (void)state;
    reins_vocab *vocab = vocab_of_words("caf·é· x·歪·<t>");
    const reins_token caf = END_TOKEN + 1;
    must(continues_word(vocab, caf, caf + 1) && continues_word(vocab, caf + 1, 's'));
    must(continues_word(vocab, caf, 0xC3) && continues_word(vocab, 0xC3, 0xA9));
    must(!continues_word(vocab, caf, caf + 2) && !continues_word(vocab, caf, '.'));
    must(!continues_word(vocab, ' ', caf) && !continues_word(vocab, caf + 4, caf));
    must(!continues_word(vocab, caf + 3, caf + 3));
    reins_vocab_free(vocab);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cases_of_the_definition),
        cmocka_unit_test(random_histories_with_rewinds),
        cmocka_unit_test(a_loop_gives_few_places_however_long),
        cmocka_unit_test(a_word_goes_on_only_from_a_letter_to_a_letter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
