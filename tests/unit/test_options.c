#include "support/testing.h"

#include <math.h>

static void no_spelling_is_bound_twice(void **state) {
    (void)state;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        for (option_spelling spelling = {0}; option_next_spelling(id, &spelling);) {
            bool negates;
            require(option_find(spelling.text, &negates) == id && negates == spelling.negates,
                    "%.*s", (int)spelling.text.size, spelling.text.bytes);
        }
    }
}

static void every_row_is_consistent(void **state) {
    (void)state;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option_row *row = &option_table[id];
        bool numeric = row->type == OPTION_REAL || row->type == OPTION_INTEGER;
        require(!numeric || option_clamp(id, row->fallback) == row->fallback, "%s", row->name);
        require(((row->traits & SCRIPTABLE) != 0) == (id < SETTING_COUNT), "%s", row->name);
        require((row->value[0] == '\0') == (row->type == OPTION_SWITCH), "%s", row->name);
    }
}

static void values_are_read_as_people_type_them(void **state) {
    (void)state;
    reins_options *options = reins_options_new();
    set_option(options, "Temperature", " .5 ");
    must(options->number[OPT_temp] == 0.5);
    set_option(options, "top-n-sigma", "-1");
    must(options->number[OPT_top_n_sigma] == 0);
    set_option(options, "n_predict", "1e2");
    must(options_int(options, OPT_max_tokens) == 100);
    set_option(options, "banned_bias", "-Inf");
    must(options->number[OPT_banned_bias] == -INFINITY);
    set_option(options, "ban_match", "WORD");
    must(options_chose(options, OPT_ban_match, "word"));
    set_option(options, "no_rewind", "true");
    must(!options_on(options, OPT_rewind));
    set_option(options, "script", "a");
    set_option(options, "expiring_logit_bias", "b");
    assert_string_equal(options_text(options, OPT_script), "b");
    reins_options_free(options);
}

static void bad_values_say_why_and_change_nothing(void **state) {
    (void)state;
    static const char *const refusals[][3] = {
        {"tmep", "1", "unknown option \"tmep\"; did you mean \"temp\"?"},
        {"ctx_size", "1", "unknown option \"ctx_size\""},
        {"temp", "0,7", "temp must be a number from 0 to 100, not \"0,7\""},
        {"temp", "nan", "not \"nan\""},
        {"temp", "", "not \"\""},
        {"temp", "\x1b[2J\xff", "not \"\\x1B[2J\\xFF\""},
        {"top_p", "1.5", "from 0 to 1"},
        {"top_k", "2.5", "whole number"},
        {"seed", "1e300", "whole number"},
        {"ignore_eos", "maybe", "true or false"},
        {"ban_match", "words", "one of substring|word"},
        {"samplers", "top_k;topp", "unknown sampler \"topp\""},
        {"samplers", "kk", "top_k is named twice"},
        {"stop", "", "empty entry"},
    };
    reins_options *options = reins_options_new();
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        reins_error error;
        const char *const *row = refusals[i];
        must(reins_options_set(options, row[0], row[1], strlen(row[1]), &error) ==
             REINS_ERROR_INPUT);
        require(strstr(error.message, row[2]), "%s", error.message);
    }
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        must(!options->given[id] && options->number[id] == option_table[id].fallback);
    }
    reins_options_free(options);
}

static void a_list_takes_its_limit_and_no_more(void **state) {
    (void)state;
    reins_options *options = reins_options_new();
    for (int i = 0; i < 200000; i++) {
        must(reins_options_set(options, "banned_strings", "word", 4, NULL) == REINS_OK);
    }
    reins_error error;
    must(reins_options_set(options, "banned_strings", "word", 4, &error) == REINS_ERROR_INPUT);
    assert_string_equal(error.message, "banned_strings has more than 200000 entries");
    reins_options_free(options);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_spelling_is_bound_twice),
        cmocka_unit_test(every_row_is_consistent),
        cmocka_unit_test(values_are_read_as_people_type_them),
        cmocka_unit_test(bad_values_say_why_and_change_nothing),
        cmocka_unit_test(a_list_takes_its_limit_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
