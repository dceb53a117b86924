#include "cli/bench/draft_cost.h"

#include "cli/bench/cases.h"
#include "cli/bench/workload.h"
#include "cli/report.h"
#include "core/clock.h"
#include "core/draft/config.h"
#include "core/random.h"
#include "core/slice.h"

enum { VOCAB = 49152, ROUNDS = 5, STRETCHES = 32, EDIT_EVERY = 24 };

/* A GPU's, which makes for the longest drafts. */
static const float TOKEN_COST = 0.05F;

typedef enum { TEXT, EDIT, ONE_TOKEN, SHORT_CYCLE, TABLE, SHAPE_COUNT } history_shape;

static const char *const shape_names[SHAPE_COUNT] = {"text", "edit", "one_token", "short_cycle",
                                                     "table"};

typedef struct {
    reins_options *options;
    reins_vocab *vocab;
    reins_rules *rules;
    token_list tokens;
    int32_t prompt_length;
} setting;

typedef struct {
    double
        ms[1 + STRETCHES]; /* the first draft, which indexes the prompt; then the rest in parts */
    int32_t passes;
} draft_cost;

static reins_token shaped(history_shape shape, const token_list *text, int32_t prompt_length,
                          int32_t at) {
    bool is_copied = at >= prompt_length && random_at(0, (uint64_t)at) % EDIT_EVERY != 0;
    switch (shape) {
    case EDIT:
        return text->at[is_copied ? at - prompt_length : at];
    case ONE_TOKEN:
        return 0;
    case SHORT_CYCLE:
        return at % 7;
    case TABLE:
        return at % 8 == 7 ? text->at[at] : at % 8;
    default:
        return text->at[at];
    }
}

/* Plays the host, with a model that writes the tokens. Only the drafts are timed. */
static reins_status time_drafts(const setting *in, reins_generation *generation, draft_cost *out,
                                reins_error *error) {
    float costs[DRAFT_MAX + 1];
    for (int i = 0; i <= DRAFT_MAX; i++) {
        costs[i] = 1 + TOKEN_COST * (float)i;
    }
    size_t first = (size_t)in->prompt_length;
    for (size_t at = first; at < in->tokens.count; out->passes++) {
        reins_token draft[DRAFT_MAX];
        double before = clock_ms();
        int32_t count = reins_generation_draft(generation, costs, draft, DRAFT_MAX);
        out->ms[out->passes == 0 ? 0 : 1 + (at - first) * STRETCHES / (in->tokens.count - first)] +=
            clock_ms() - before;
        bool goes_on = true;
        for (int32_t i = 0; goes_on && at < in->tokens.count; i++, at++) {
            goes_on = i < count && draft[i] == in->tokens.at[at];
            TRY(reins_generation_accept(generation, in->tokens.at[at], error));
            reins_generation_release(generation, &(size_t){0});
        }
    }
    return REINS_OK;
}

/* Each round does the same work, so each stretch counts with its quickest time. */
static reins_status least_cost(const setting *in, draft_cost *out, reins_error *error) {
    for (int round = 0; round < ROUNDS; round++) {
        draft_cost cost = {0};
        reins_generation *generation =
            reins_generation_new(in->rules, in->options, in->tokens.at, in->prompt_length, error);
        reins_status status =
            generation ? time_drafts(in, generation, &cost, error) : error->status;
        reins_generation_free(generation);
        TRY(status);
        for (int i = 0; round > 0 && i <= STRETCHES; i++) {
            cost.ms[i] = MIN(cost.ms[i], out->ms[i]);
        }
        *out = cost;
    }
    return REINS_OK;
}

static reins_status print_row(const setting *in, draft_type type, history_shape shape, bool as_json,
                              reins_error *error) {
    const char *drafter = draft_type_name(type);
    draft_cost cost;
    TRY(options_set(in->options, OPT_spec_type, slice_of(drafter), error));
    TRY(least_cost(in, &cost, error));
    double generated = (double)in->tokens.count - in->prompt_length;
    double us = 0;
    for (int i = 1; i <= STRETCHES; i++) {
        us += cost.ms[i] * 1e3 / generated;
    }
    if (as_json) {
        return print_json(json_pack("{ss ss ss si so so so}", "case", DRAFTS_CASE, "drafter",
                                    drafter, "history", shape_names[shape], "history_tokens",
                                    in->prompt_length, "draft_us", figure_of(us), "first_ms",
                                    figure_of(cost.ms[0]), "tokens_per_pass",
                                    figure_of(generated / cost.passes)),
                          error);
    }
    printf("%-14s %-12s %8.2f %9.2f %14.2f\n", drafter, shape_names[shape], us, cost.ms[0],
           generated / cost.passes);
    return check_written(stdout, "the output", error);
}

static reins_status print_rows(const invocation *call, const token_list *text, setting *in,
                               reins_error *error) {
    static const draft_type types[] = {DRAFT_NGRAM_SIMPLE, DRAFT_NGRAM_MAP_K, DRAFT_NGRAM_MAP_K4V,
                                       DRAFT_NGRAM_MOD,    DRAFT_SUFFIX,      DRAFT_AUTO};
    if (!in->options || !in->vocab || !array_reserve(&in->tokens, text->count)) {
        return error_memory(error);
    }
    in->tokens.count = text->count;
    in->rules = reins_rules_new(in->vocab, in->options, error);
    if (!in->rules) {
        return error->status;
    }
    bool as_json = options_on(call->options, OPT_json);
    if (!as_json) {
        printf("%-14s %-12s %8s %9s %14s\n", "drafter", "history", "reins", "first ms",
               "tokens a pass");
    }
    for (history_shape shape = 0; shape < SHAPE_COUNT; shape++) {
        for (size_t at = 0; at < text->count; at++) {
            in->tokens.at[at] = shaped(shape, text, in->prompt_length, (int32_t)at) % VOCAB;
        }
        for (size_t i = 0; i < COUNT_OF(types) && !*call->interrupted; i++) {
            TRY(print_row(in, types[i], shape, as_json, error));
        }
    }
    return REINS_OK;
}

reins_status draft_cost_print(const invocation *call, const token_list *text, reins_error *error) {
    setting in = {.options = reins_options_new(),
                  .vocab = workload_vocab(VOCAB),
                  .prompt_length = options_int(call->options, OPT_history)};
    reins_status status = print_rows(call, text, &in, error);
    array_free(&in.tokens);
    reins_rules_free(in.rules);
    reins_vocab_free(in.vocab);
    reins_options_free(in.options);
    return status;
}
