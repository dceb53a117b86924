/* reins bench: runs the cases on each kind of logits, and prints the table. */
#include "cli/bench/cases.h"
#include "cli/bench/draft_cost.h"
#include "cli/bench/measure.h"
#include "cli/bench/pattern_cost.h"
#include "cli/bench/rule_cost.h"
#include "cli/bench/workload.h"
#include "cli/input/list_file.h"
#include "cli/input/text_file.h"
#include "cli/report.h"
#include "cli/session.h"
#include "core/clock.h"
#include "core/sampler/kernels.h"

typedef struct {
    invocation *call;
    session loaded;
    buffer prose;
    token_list text; /* the history, and what follows it */

    const reins_vocab *vocab;
    const float *rows;
    const char *logits; /* what the rows are */
} bench_run;

typedef struct {
    const bench_case *is;
    reins_options *ours, *theirs;
    token_list history;
    timing taken;
    pattern_cost patterns;
} trial;

static reins_status print_row(const bench_run *self, const trial *done, reins_error *error) {
    const reins_options *options = self->call->options;
    const timing *taken = &done->taken;
    size_t bans = string_list_count(&done->ours->texts[OPT_banned_strings]);
    size_t patterns = string_list_count(&done->ours->texts[OPT_banned_regex]);
    if (!options_on(options, OPT_json)) {
        printf("%-14s %-8s %7d %9.1f %9.1f %8.1f %9.1fx %8.2f", done->is->name, self->logits,
               self->vocab->count, taken->reins_us, taken->llama_us, taken->read_us,
               taken->llama_us / taken->reins_us, taken->reins_us / taken->read_us);
        if (done->is->has_history) {
            printf("   %.0f bytes a token of history", taken->history_bytes);
        } else if (bans > 0) {
            printf("   %zu bans: load %.1f ms, match %.2f µs", bans, taken->compile_ms,
                   taken->match_us);
        } else if (patterns > 0) {
            printf("   %zu patterns: match %.1f µs, and %.1f by token %d", patterns,
                   done->patterns.first_us, done->patterns.last_us, PATTERN_COST_TOKENS);
        }
        (void)putchar('\n');
        return check_written(stdout, "the output", error);
    }
    json_t *row =
        json_pack("{ss si so so so ss}", "case", done->is->name, "vocab", self->vocab->count,
                  "reins_us", figure_of(taken->reins_us), "llama_us", figure_of(taken->llama_us),
                  "read_us", figure_of(taken->read_us), "logits", self->logits);
    if (bans > 0) {
        json_object_set_new(row, "bans", json_integer((json_int_t)bans));
        json_object_set_new(row, "load_ms", figure_of(taken->compile_ms));
        json_object_set_new(row, "match_us", figure_of(taken->match_us));
    }
    if (patterns > 0) {
        json_object_set_new(row, "patterns", json_integer((json_int_t)patterns));
        json_object_set_new(row, "match_us", figure_of(done->patterns.first_us));
        json_object_set_new(row, "match_late_us", figure_of(done->patterns.last_us));
    }
    if (done->is->has_history) {
        const char *kind = done->is->period            ? "loop"
                           : options->given[OPT_prose] ? "prose"
                                                       : "made up";
        json_object_set_new(row, "history", json_string(kind));
        json_object_set_new(row, "history_tokens", json_integer(options_int(options, OPT_history)));
        json_object_set_new(row, "history_bytes", figure_of(taken->history_bytes));
    }
    return print_json(row, error);
}

static reins_status run_trial(const bench_run *self, trial *next, reins_error *error) {
    const bench_case *is = next->is;
    if (!next->ours || !next->theirs || !array_reserve(&next->history, self->text.count)) {
        return error_memory(error);
    }
    for (size_t i = 0; is->has_history && i < self->text.count; i++) {
        int place = is->period ? (int)(i % (size_t)is->period) : 0;
        bool loops = is->period && !(is->varies && place == is->period - 1);
        reins_token token = loops ? place : self->text.at[i];
        next->history.at[next->history.count++] = token % self->vocab->count;
    }
    TRY(bench_case_configure(is, next->ours, error));
    TRY(bench_case_configure(is->is_loaded ? &bench_cases[0] : is, next->theirs, error));

    const char *list =
        is->bans == MANY_BANS ? options_text(self->call->options, OPT_ban_list) : NULL;
    double before = clock_ms();
    TRY(list ? list_file_load(list, next->ours, OPT_banned_strings, error)
             : workload_bans(next->ours, is->bans, error));
    double read_ms = list ? clock_ms() - before : 0;
    if (is->has_patterns) {
        TRY(pattern_cost_add_patterns(next->ours, error));
        TRY(pattern_cost_measure(next->ours, (slice){self->prose.at, self->prose.count},
                                 &next->patterns, error));
    }
    contest input = {self->vocab, self->rows, next->ours, next->theirs, &next->history};
    TRY(measure(&input, &next->taken, error));
    next->taken.compile_ms += read_ms;
    return print_row(self, next, error);
}

static reins_status run_cases(const bench_run *self, reins_error *error) {
    for (const bench_case *is = bench_cases; is->name && !*self->call->interrupted; is++) {
        if (bench_case_is_named(is->name, &self->call->options->texts[OPT_case])) {
            trial next = {.is = is, .ours = reins_options_new(), .theirs = reins_options_new()};
            reins_status status = run_trial(self, &next, error);
            reins_options_free(next.ours);
            reins_options_free(next.theirs);
            array_free(&next.history);
            TRY(status);
        }
    }
    return REINS_OK;
}

static reins_status run_synthetic(bench_run *self, int32_t size, reins_error *error) {
    static const char *const shapes[] = {[LOGITS_PEAKED] = "peaked", [LOGITS_FLAT] = "flat"};
    reins_vocab *vocab = workload_vocab(size);
    float *rows = malloc(WORKLOAD_ROWS * (size_t)size * sizeof *rows);
    reins_status status = vocab && rows ? REINS_OK : error_memory(error);
    self->vocab = vocab;
    self->rows = rows;
    for (logits_shape kind = 0; status == REINS_OK && kind < COUNT_OF(shapes); kind++) {
        workload_logits(rows, size, kind);
        self->logits = shapes[kind];
        status = run_cases(self, error);
    }
    reins_vocab_free(vocab);
    free(rows);
    return status;
}

static reins_status run_recorded(bench_run *self, reins_error *error) {
    backend *model = self->loaded.model;
    float *rows = calloc(WORKLOAD_ROWS * (size_t)model->vocab->count, sizeof *rows);
    reins_status status = rows ? workload_record(model, rows, error) : error_memory(error);
    self->vocab = model->vocab;
    self->rows = rows;
    self->logits = "recorded";
    status = status == REINS_OK ? run_cases(self, error) : status;
    free(rows);
    return status;
}

static reins_status read_history(bench_run *self, reins_error *error) {
    const char *path = options_text(self->call->options, OPT_prose);
    size_t count = (size_t)options_int(self->call->options, OPT_history) + MEASURED_TOKENS_MAX;
    backend *model = self->loaded.model;
    if (!path || !model) {
        return workload_history(&self->text, count) ? REINS_OK : error_memory(error);
    }
    TRY(text_file_read(path, &self->prose, error));
    TRY(model->tokenize(model, (slice){self->prose.at, self->prose.count}, 0, NEVER_CANCEL,
                        &self->text, error));
    if (self->text.count < count) {
        return error_input(error, "%s has %zu tokens, and this history takes %zu", path,
                           self->text.count, count);
    }
    self->text.count = count;
    return REINS_OK;
}

static reins_status run_samplers(bench_run *self, reins_error *error) {
    static const int32_t sizes[] = {49152, 151936, 262144};
    const reins_options *options = self->call->options;
    int32_t only_size = options_int(options, OPT_vocab);
    if (!options_on(options, OPT_json)) {
        printf("%-14s %-8s %7s %9s %9s %8s %10s %8s\n", "case", "logits", "vocab", "reins",
               "libllama", "read", "faster", "reads");
    }
    if (only_size > 0) {
        return run_synthetic(self, only_size, error);
    }
    for (size_t i = 0; i < COUNT_OF(sizes) && !*self->call->interrupted; i++) {
        TRY(run_synthetic(self, sizes[i], error));
    }
    if (!self->loaded.model) {
        report("no model, so no rows on recorded logits; give one with -m");
        return REINS_OK;
    }
    return run_recorded(self, error);
}

static reins_status run_all(bench_run *self, reins_error *error) {
    const reins_options *options = self->call->options;
    const string_list *names = &options->texts[OPT_case];
    TRY(bench_cases_check(names, error));
    bool has_samplers = false;
    for (const bench_case *is = bench_cases; is->name; is++) {
        has_samplers |= bench_case_is_named(is->name, names);
    }
    bool records = has_samplers && options_int(options, OPT_vocab) == 0;
    if (options->given[OPT_prose] || (records && session_has_model(self->call))) {
        TRY(session_open_model(&self->loaded, self->call, !records, error));
    }
    TRY(read_history(self, error));

    report("microseconds a token, with %s kernels and %s as history", kernels_available(0)->name,
           options->given[OPT_prose] ? "prose" : "made-up tokens (see --prose)");
    TRY(has_samplers ? run_samplers(self, error) : REINS_OK);
    TRY(bench_case_is_named(RULES_CASE, names) ? rule_cost_print(self->call, error) : REINS_OK);
    return bench_case_is_named(DRAFTS_CASE, names)
               ? draft_cost_print(self->call, &self->text, error)
               : REINS_OK;
}

reins_status command_bench(invocation *call, reins_error *error) {
    bench_run self = {.call = call};
    reins_status status = run_all(&self, error);
    array_free(&self.prose);
    array_free(&self.text);
    session_close(&self.loaded);
    return status;
}
