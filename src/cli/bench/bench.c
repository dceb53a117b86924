/* reins bench: the cases, and their table. */
#include "cli/bench/measure.h"
#include "cli/bench/workload.h"
#include "cli/command.h"
#include "cli/list_file.h"
#include "cli/report.h"
#include "core/sampler/kernels.h"
#include "core/slice.h"
#include "engine/clock.h"

#include <math.h>

typedef struct {
    const char *name;
    const char *settings; /* name=value, on top of the defaults */
    int bans;
} bench_case;

#define UNTRUNCATED "top_k=0 top_p=1 min_p=0 "

enum { MANY_BANS = 50000 };

static const bench_case cases[] = {
    {"default", "", 0},
    {"greedy", UNTRUNCATED "temp=0", 0},
    {"min_p", UNTRUNCATED "min_p=0.05", 0},
    {"top_p", UNTRUNCATED "top_p=0.95", 0},
    {"temp", UNTRUNCATED, 0},
    {"top_n_sigma", UNTRUNCATED "top_n_sigma=1", 0},
    {"few_bans", "", 10},
    {"many_bans", "", MANY_BANS},
};

typedef struct {
    const invocation *call;
    const reins_vocab *vocab;
    const float *rows;
    const char *logits; /* what the rows are */
} setting;

static reins_status configure(reins_options *options, const char *settings, reins_error *error) {
    slice rest = slice_of(settings);
    for (slice value; slice_split(&rest, " ", &value);) {
        slice name = value;
        bool negates;
        slice_split(&value, "=", &name);
        TRY(options_set(options, option_find(name, &negates), value, error));
    }
    return options_set(options, OPT_seed, slice_of("1"), error);
}

static reins_status add_bans(const invocation *call, int count, reins_options *options,
                             double *load_ms, reins_error *error) {
    const char *path = options_text(call->options, OPT_ban_list);
    if (!path || count != MANY_BANS) {
        return workload_bans(options, count, error);
    }
    double before = clock_ms();
    TRY(list_file_load(path, options, OPT_banned_strings, error));
    *load_ms = clock_ms() - before;
    return REINS_OK;
}

static json_t *figure(double value) {
    return json_real(round(value * 1e3) / 1e3);
}

static reins_status print_row(const setting *on, const char *name, const timing *taken, size_t bans,
                              reins_error *error) {
    if (!options_on(on->call->options, OPT_json)) {
        printf("%-14s %-8s %7d %9.1f %9.1f %8.1f %9.1fx %8.2f", name, on->logits, on->vocab->count,
               taken->reins_us, taken->llama_us, taken->read_us, taken->llama_us / taken->reins_us,
               taken->reins_us / taken->read_us);
        if (bans > 0) {
            printf("   %zu bans: load %.1f ms, match %.2f µs", bans, taken->compile_ms,
                   taken->match_us);
        }
        (void)putchar('\n');
        return check_written(stdout, "the output", error);
    }
    json_t *row =
        json_pack("{ss si so so so ss}", "case", name, "vocab", on->vocab->count, "reins_us",
                  figure(taken->reins_us), "llama_us", figure(taken->llama_us), "read_us",
                  figure(taken->read_us), "logits", on->logits);
    if (bans > 0) {
        json_object_set_new(row, "bans", json_integer((json_int_t)bans));
        json_object_set_new(row, "load_ms", figure(taken->compile_ms));
        json_object_set_new(row, "match_us", figure(taken->match_us));
    }
    return print_json(row, error);
}

static reins_status run_case(const setting *on, const bench_case *chosen, reins_options *options,
                             reins_error *error) {
    double load_ms = 0;
    TRY(configure(options, chosen->settings, error));
    TRY(add_bans(on->call, chosen->bans, options, &load_ms, error));
    timing taken;
    TRY(measure(&(contest){on->vocab, on->rows, options, options}, &taken, error));
    taken.compile_ms += load_ms;
    return print_row(on, chosen->name, &taken,
                     string_list_count(&options->texts[OPT_banned_strings]), error);
}

static bool is_listed(const string_list *names, const char *name) {
    for (size_t i = 0; i < string_list_count(names); i++) {
        if (slice_is_name(string_list_get(names, i), slice_of(name))) {
            return true;
        }
    }
    return string_list_count(names) == 0;
}

static reins_status run_cases(const setting *on, reins_error *error) {
    for (size_t i = 0; i < COUNT_OF(cases) && !*on->call->interrupted; i++) {
        if (is_listed(&on->call->options->texts[OPT_case], cases[i].name)) {
            reins_options *options = reins_options_new();
            reins_status status =
                options ? run_case(on, &cases[i], options, error) : error_memory(error);
            reins_options_free(options);
            TRY(status);
        }
    }
    return REINS_OK;
}

static reins_status run_size(const invocation *call, int32_t size, reins_error *error) {
    static const char *const shapes[] = {[LOGITS_PEAKED] = "peaked", [LOGITS_FLAT] = "flat"};
    reins_vocab *vocab = workload_vocab(size);
    float *rows = malloc(WORKLOAD_ROWS * (size_t)size * sizeof *rows);
    reins_status status = vocab && rows ? REINS_OK : error_memory(error);
    for (logits_shape shape = 0; status == REINS_OK && shape < COUNT_OF(shapes); shape++) {
        workload_logits(rows, size, shape);
        status = run_cases(&(setting){call, vocab, rows, shapes[shape]}, error);
    }
    reins_vocab_free(vocab);
    free(rows);
    return status;
}

static reins_status check_case(slice name, reins_error *error) {
    char known[256] = "";
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        if (slice_is_name(name, slice_of(cases[i].name))) {
            return REINS_OK;
        }
        size_t used = strlen(known);
        (void)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", cases[i].name);
    }
    return error_input(error, "unknown case \"%.*s\"; there are %s", EXCERPT(name.bytes, name.size),
                       known);
}

reins_status command_bench(invocation *call, reins_error *error) {
    static const int32_t sizes[] = {49152, 151936, 262144};
    const string_list *names = &call->options->texts[OPT_case];
    for (size_t i = 0; i < string_list_count(names); i++) {
        TRY(check_case(string_list_get(names, i), error));
    }
    report("microseconds a token, with %s kernels", kernels_available(0)->name);
    if (!options_on(call->options, OPT_json)) {
        printf("%-14s %-8s %7s %9s %9s %8s %10s %8s\n", "case", "logits", "vocab", "reins",
               "libllama", "read", "faster", "reads");
    }
    if (options_int(call->options, OPT_vocab) > 0) {
        return run_size(call, options_int(call->options, OPT_vocab), error);
    }
    for (size_t i = 0; i < COUNT_OF(sizes) && !*call->interrupted; i++) {
        TRY(run_size(call, sizes[i], error));
    }
    return REINS_OK;
}
