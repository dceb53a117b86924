/* On libllama, drafting changes the text only as far as a batch changes the logits.
 *
 *     speculation_proof MODEL TOKENS TOLERANCE [OPTION=VALUE]...
 *
 * The options are those for loading, `model_draft`, `prompt` and `script`. Each seed runs with a
 * script, bans, XTC, DRY and a grammar, once plainly and once with drafts.
 *
 * - The rows of logits that the drafting run read, played back to plain decoding, must give its
 *   tokens. So the rows are the only way in which the two runs can differ.
 * - Those rows must be within TOLERANCE of the plain run's after the same tokens, and the rows of
 *   both within it of a model that never took a token back. So the model's state was right.
 *
 * It prints its counts as JSON. tests/cli/test_speculation.py runs it. */
#include "core/gbnf/gbnf.h"
#include "peer/real_model.h"
#include "peer/recording.h"
#include "support/scripted_model.h"

#include <math.h>
#include <stdio.h>

static const char PROMPT[] = "the cat sat on the mat and the dog ran on the mat, and the cat";
static const char GRAMMAR[] = "root ::= ([,.]? \" \" [a-z]{1,9})+";
static const char SCRIPT[] = "(12 : \" cat\" : 2)\n"
                             "(8 : temp ~ 0.3)\n"
                             "\" the\" \" and\" \" on\"\n"
                             "(\" mat, and the dog ran\" : 999)\n"
                             "\" ran\"\n"
                             "(-1 : \" the mat\" : 2)\n";

static struct {
    char **arguments;
    int32_t tokens;
    double tolerance;
    backend *model, *draft;
    token_trie trie;
    grammar *grammar;
    token_list prompt;
    buffer script;
} subject;

static struct {
    long seeds, differing, compared; /* tokens, up to and with a run's first difference */
    long drafted, accepted, rewinds, restores;
    long rows, unequal_rows;
    double gap;
} totals;

typedef int32_t (*drafter_function)(reins_generation *, const float *, reins_token *, int32_t);

static result run_on(recording *model, recording *draft, const reins_options *options,
                     const grammar *held_to, drafter_function guess) {
    reins_error error;
    reins_rules *rules = reins_rules_new(model->table.vocab, options, &error);
    require(rules, "%s", error.message);
    result out = {0};
    job_request request = request_for(rules, options, &subject.prompt, &out);
    request.on_trace = NULL;
    request.grammar = held_to;
    engine driver;
    job *running;
    must(engine_init(&driver, &model->table, draft ? &draft->table : NULL, &error) == REINS_OK);
    driver.drafts.guess = guess ? guess : driver.drafts.guess;
    require(engine_start(&driver, &request, &running, &error) == REINS_OK, "%s", error.message);
    while (engine_step(&driver)) {
    }
    result_collect(&out, running);
    require(out.error.status == REINS_OK, "%s", out.error.message);
    require(model->starts == 1, "no checkpoint served, and the prompt was read again");
    engine_free(&driver);
    reins_rules_free(rules);
    return out;
}

static void require_close(const recording *of, const reading *read, const float *expected,
                          const char *source) {
    double gap = row_gap(&of->table, read->logits, expected);
    require(gap <= subject.tolerance, "after %zu tokens, the logits are %g from those of %s",
            read->prefix.count, gap, source);
    totals.gap = fmax(totals.gap, gap);
}

static void compare_with_plain(const recording *drafting, const recording *plain) {
    for (size_t i = 0; i < drafting->readings.count; i++) {
        const reading *read = &drafting->readings.at[i];
        for (size_t j = 0; j < plain->readings.count; j++) {
            const reading *other = &plain->readings.at[j];
            if (reading_follows(other, &read->prefix, read->prefix.count)) {
                require_close(drafting, read, other->logits, "plain decoding");
                totals.rows++;
                totals.unequal_rows += row_gap(&plain->table, read->logits, other->logits) > 0;
                break;
            }
        }
    }
}

/* Checks the rows that lie on the way to the last one of the first run. */
static void compare_with_fresh(const recording *const *runs, size_t count) {
    must(runs[0]->readings.count > 0);
    const token_list *text = &array_last(&runs[0]->readings)->prefix;
    size_t width = (size_t)runs[0]->table.vocab->count;
    float *rows = decode_afresh(runs[0]->model, text);
    for (const recording *const *run = runs; run < runs + count; run++) {
        for (size_t i = 0; i < (*run)->readings.count; i++) {
            const reading *read = &(*run)->readings.at[i];
            if (reading_follows(read, text, read->prefix.count)) {
                require_close(*run, read, rows + (read->prefix.count - 1) * width, "a fresh model");
            }
        }
    }
    free(rows);
}

static size_t common_length(const token_list *a, const token_list *b) {
    size_t same = 0;
    while (same < a->count && same < b->count && a->at[same] == b->at[same]) {
        same++;
    }
    return same;
}

static bool are_same(const token_list *a, const token_list *b) {
    return a->count == b->count && common_length(a, b) == a->count;
}

static void require_same_in_replay(const recording *recorded, const result *drafting,
                                   const reins_options *options) {
    recording player = player_of(recorded);
    result replayed = run_on(&player, NULL, options, subject.grammar, NULL);
    must(player.played == recorded->readings.count);
    must(are_same(&replayed.tokens, &drafting->tokens));
    must(replayed.rewinds == drafting->rewinds && replayed.finish == drafting->finish);
    must(strcmp(text_of(&replayed.stream), text_of(&drafting->stream)) == 0);
    result_free(&replayed);
    player.table.close(&player.table);
}

static reins_options *plain_options(uint64_t seed) {
    reins_options *options = reins_options_new();
    must(options);
    set_option(options, "seed", "%llu", (unsigned long long)seed);
    set_option(options, "max_tokens", "%d", subject.tokens);
    set_option(options, "ignore_eos", "on");
    set_option(options, "spec_type", "none");
    return options;
}

static void add_controls(reins_options *options) {
    set_option(options, "script", "%s", subject.script.at);
    set_option(options, "banned_strings", "on a");
    set_option(options, "banned_strings", "cat sat");
    set_option(options, "banned_regex", "[st] [a-z]+ [a-f]");
    set_option(options, "xtc_probability", "0.3");
    set_option(options, "dry_multiplier", "0.4");
    set_option(options, "dry_allowed_length", "4");
}

/* In turn, so that a few seeds cover them. The last needs a draft model. */
static const char *drafter_for(uint64_t seed, bool *uses_model) {
    static const char *const types[] = {
        "auto",
        "ngram-simple:ngram_size_n=1,ngram_size_m=4",
        "ngram-map-k:ngram_size_n=2,ngram_size_m=12",
        "ngram-mod:ngram_size_n=1,n_min=0,n_max=3",
        "suffix",
        "ngram-simple:ngram_size_n=3,ngram_size_m=40", /* into the kernels for prompts */
        "draft:p_min=0,n_max=4",
    };
    size_t index = seed % (COUNT_OF(types) - (subject.draft == NULL));
    *uses_model = index == COUNT_OF(types) - 1;
    return types[index];
}

static void add_to_totals(const result *plain, const result *drafting, const recording *recorded) {
    bool differs = !are_same(&plain->tokens, &drafting->tokens);
    totals.seeds++;
    totals.differing += differs;
    totals.compared += (long)common_length(&plain->tokens, &drafting->tokens) + differs;
    totals.drafted += drafting->drafted;
    totals.accepted += drafting->accepted;
    totals.rewinds += drafting->rewinds;
    totals.restores += recorded->restores;
}

static void with_and_without_drafts(dice *from) {
    reins_options *options = plain_options(from->seed);
    add_controls(options);
    recording plain_rows = recorder_of(subject.model);
    result plain = run_on(&plain_rows, NULL, options, subject.grammar, NULL);

    bool uses_model;
    set_option(options, "spec_type", "%s", drafter_for(from->seed, &uses_model));
    recording rows = recorder_of(subject.model);
    recording small_rows = recorder_of(uses_model ? subject.draft : subject.model);
    result drafting =
        run_on(&rows, uses_model ? &small_rows : NULL, options, subject.grammar, NULL);

    set_option(options, "spec_type", "none");
    require_same_in_replay(&rows, &drafting, options);
    compare_with_plain(&rows, &plain_rows);
    compare_with_fresh((const recording *[]){&rows, &plain_rows}, 2);
    if (uses_model) {
        compare_with_fresh((const recording *[]){&small_rows}, 1);
    }
    add_to_totals(&plain, &drafting, &rows);

    small_rows.table.close(&small_rows.table);
    rows.table.close(&rows.table);
    plain_rows.table.close(&plain_rows.table);
    result_free(&drafting);
    result_free(&plain);
    reins_options_free(options);
}

static void drafts_change_only_what_the_logits_do(void **state) {
    (void)state;
    for_each_seed(50, with_and_without_drafts);
    printf("{\"seeds\": %ld, \"differing_runs\": %ld, \"tokens_compared\": %ld, "
           "\"differences_per_1000\": %.2f, \"drafted\": %ld, \"accepted\": %ld, \"rewinds\": %ld, "
           "\"restores\": %ld, \"rows_compared\": %ld, \"unequal_rows\": %ld, \"largest_gap\": "
           "%.2g}\n",
           totals.seeds, totals.differing, totals.compared,
           1000.0 * (double)totals.differing / (double)MAX(totals.compared, 1), totals.drafted,
           totals.accepted, totals.rewinds, totals.restores, totals.rows, totals.unequal_rows,
           totals.gap);
}

static const token_list *known_text;

/* After the first token: the right one, and three wrong ones. */
static int32_t one_right_of_four(reins_generation *generation, const float *costs,
                                 reins_token *tokens, int32_t capacity) {
    (void)costs;
    int32_t length;
    reins_generation_tokens(generation, &length);
    if (length != 1 || capacity < 4) {
        return 0;
    }
    for (int32_t i = 0; i < 4; i++) {
        tokens[i] = (known_text->at[length + i] + i) % subject.model->vocab->count;
    }
    return 4;
}

static void one_of_four_accepted_leaves_the_logits_of_plain_decoding(void **state) {
    (void)state;
    reins_options *options = plain_options(1);
    set_option(options, "max_tokens", "8");
    recording plain_rows = recorder_of(subject.model);
    result plain = run_on(&plain_rows, NULL, options, NULL, NULL);
    known_text = &plain.tokens;
    set_option(options, "spec_type", "auto");
    recording rows = recorder_of(subject.model);
    result drafting = run_on(&rows, NULL, options, NULL, one_right_of_four);

    must(are_same(&plain.tokens, &drafting.tokens));
    assert_int_equal(drafting.passes, plain.passes - 1);
    assert_int_equal(rows.restores, subject.model->free_depth == 0);
    compare_with_plain(&rows, &plain_rows);

    rows.table.close(&rows.table);
    plain_rows.table.close(&plain_rows.table);
    result_free(&drafting);
    result_free(&plain);
    reins_options_free(options);
}

static int set_up(void **state) {
    (void)state;
    reins_error error;
    subject.tokens = (int32_t)strtol(subject.arguments[2], NULL, 10);
    subject.tolerance = strtod(subject.arguments[3], NULL);
    reins_options *options = options_from_words(subject.arguments + 4);
    backend *model = subject.model = open_model(subject.arguments[1], options, 1);
    if (options->given[OPT_model_draft]) {
        set_option(options, "spec_type", "none");
        subject.draft = open_model(options_text(options, OPT_model_draft), options, 1);
    }
    slice prompt =
        options->given[OPT_prompt] ? options_slice(options, OPT_prompt) : slice_of(PROMPT);
    must(model->tokenize(model, prompt, TOKENIZE_PROMPT, NEVER_CANCEL, &subject.prompt, &error) ==
         REINS_OK);
    append(&subject.script, "%s",
           options->given[OPT_script] ? options_text(options, OPT_script) : SCRIPT);
    reins_options_free(options);
    must(model->can_rewind);
    must(token_trie_build(&subject.trie, model->vocab, &error) == REINS_OK);
    require(gbnf_compile(slice_of(GRAMMAR), &subject.trie, GBNF_CACHE_BYTES, &subject.grammar,
                         &error) == REINS_OK,
            "%s", error.message);
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    if (subject.grammar) {
        subject.grammar->free(subject.grammar);
    }
    token_trie_free(&subject.trie);
    array_free(&subject.prompt);
    array_free(&subject.script);
    if (subject.draft) {
        subject.draft->close(subject.draft);
    }
    if (subject.model) {
        subject.model->close(subject.model);
    }
    return 0;
}

int main(int count, char **arguments) {
    if (count < 4) {
        (void)fputs("usage: speculation_proof MODEL TOKENS TOLERANCE [OPTION=VALUE]...\n", stderr);
        return 2;
    }
    subject.arguments = arguments;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(drafts_change_only_what_the_logits_do),
        cmocka_unit_test(one_of_four_accepted_leaves_the_logits_of_plain_decoding),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
