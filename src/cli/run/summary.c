#include "cli/run/summary.h"

#include "cli/report.h"
#include "core/slice.h"
#include "request/openai_chat.h"

#include <float.h>
#include <math.h>
#include <string.h>

static json_t *choice_of(reins_choice choice) {
    return json_pack("{si sf}", "id", choice.token, "logprob", fmaxf(choice.logprob, -FLT_MAX));
}

/* NULL unless they were asked for. */
static json_t *probabilities_of(const reins_options *options, const job *done, int32_t length) {
    json_t *all = options_int(options, OPT_n_probs) > 0 ? json_array() : NULL;
    for (int32_t position = 0; all && position < length; position++) {
        int32_t count;
        const reins_choice *choices = reins_generation_choices(done->generation, position, &count);
        json_t *top = json_array();
        for (int32_t i = 1; i < count; i++) {
            json_array_append_new(top, choice_of(choices[i]));
        }
        json_t *entry = choice_of(choices[0]);
        json_object_set_new(entry, "top", top);
        json_array_append_new(all, entry);
    }
    return all;
}

static json_int_t stat_of(const job *done, const char *name) {
    return reins_generation_stat(done->generation, name);
}

typedef struct {
    const char *name;
    long long drafted, accepted;
    double ms;
} draft_share;

enum { DRAFT_SHARES = 4 };

static draft_share share_of(const job *done, const char *name, const char *prefix) {
    static const char *const figures[] = {"drafted", "accepted", "draft_ns"};
    json_int_t values[COUNT_OF(figures)];
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char whole[sizeof "grammar_draft_ns"];
        (void)snprintf(whole, sizeof whole, "%s%s", prefix, figures[i]);
        values[i] = stat_of(done, whole);
    }
    return (draft_share){name, values[0], values[1], (double)values[2] / 1e6};
}

/* The first is that of all drafters that guess from the text, under the name of the first. */
static void draft_shares_of(const job *done, draft_share out[DRAFT_SHARES]) {
    size_t size;
    out[0] = share_of(done, reins_generation_describe(done->generation, "drafter", &size), "");
    out[1] = share_of(done, reins_generation_describe(done->generation, "model_drafter", &size),
                      "model_");
    out[2] = share_of(done, "grammar", "grammar_");
    out[3] = share_of(done, "forced", "forced_");
    for (int i = 1; i < DRAFT_SHARES; i++) {
        out[0].drafted -= out[i].drafted;
        out[0].accepted -= out[i].accepted;
        out[0].ms -= out[i].ms;
    }
}

/* Those that drafted anything, or NULL. */
static json_t *drafters_of(const job *done) {
    draft_share shares[DRAFT_SHARES];
    draft_shares_of(done, shares);
    json_t *all = stat_of(done, "drafted") > 0 ? json_object() : NULL;
    for (const draft_share *share = shares; all && share < shares + DRAFT_SHARES; share++) {
        if (share->drafted > 0) {
            json_object_set_new(all, share->name,
                                json_pack("{sI sI so}", "drafted", (json_int_t)share->drafted,
                                          "accepted", (json_int_t)share->accepted, "ms",
                                          figure_of(share->ms)));
        }
    }
    return all;
}

json_t *summary_json(const job *done, const reins_options *options, const chat_message *message,
                     const char *failure) {
    int32_t count;
    const reins_token *tokens = reins_generation_tokens(done->generation, &count);
    json_t *ids = json_array();
    for (int32_t i = 0; i < count; i++) {
        json_array_append_new(ids, json_integer(tokens[i]));
    }
    json_t *stats =
        json_pack("{sI sI sI sI so*}", "forward_passes", (json_int_t)done->stats.forward_passes,
                  "rewinds", stat_of(done, "rewinds"), "drafted", stat_of(done, "drafted"),
                  "accepted", stat_of(done, "accepted"), "drafters", drafters_of(done));
    json_t *timings = json_pack("{so so so}", "prompt_ms", figure_of(done->stats.prompt_ms),
                                "generate_ms", figure_of(done->stats.generate_ms), "control_ms",
                                figure_of(done->stats.control_ms));
    slice text = message->content.bytes ? message->content : slice_of("");
    slice reasoning = message->reasoning.bytes ? message->reasoning : slice_of("");
    return json_pack("{ss% ss% so* so ss sI so so so* ss*}", "text", text.bytes, text.size,
                     "reasoning", reasoning.bytes, reasoning.size, "tool_calls",
                     openai_calls_json(message), "tokens", ids, "finish_reason",
                     failure ? "error" : reins_finish_name(done->finish), "seed",
                     stat_of(done, "seed"), "stats", stats, "timings", timings, "probabilities",
                     probabilities_of(options, done, count), "error", failure);
}

void summary_print(const job *done) {
    int32_t count;
    reins_generation_tokens(done->generation, &count);
    long long rewinds = stat_of(done, "rewinds");
    char speed[48] = "";
    if (done->stats.forward_passes > 0 && count > 1) {
        (void)snprintf(speed, sizeof speed, " at %.1f a second",
                       (count - 1) * 1e3 / done->stats.generate_ms);
    }
    char drafts[256] = "";
    draft_share shares[DRAFT_SHARES];
    draft_shares_of(done, shares);
    for (const draft_share *share = shares; share < shares + DRAFT_SHARES; share++) {
        size_t used = strlen(drafts);
        if (share->drafted > 0) {
            (void)snprintf(drafts + used, sizeof drafts - used,
                           " %lld of %lld drafted accepted (%s, %.2f ms),", share->accepted,
                           share->drafted, share->name, share->ms);
        }
    }
    char cached[64] = "";
    if (done->stats.cached > 0) {
        (void)snprintf(cached, sizeof cached, " %d of the prompt's %d cached,", done->stats.cached,
                       done->prompt_length);
    }
    report("%d token%s%s,%s %lld rewind%s,%s %.2f ms in the controls; seed %lld, %s", count,
           count == 1 ? "" : "s", speed, cached, rewinds, rewinds == 1 ? "" : "s", drafts,
           done->stats.control_ms, stat_of(done, "seed"),
           done->finish == REINS_FINISH_STOP ? "finished" : reins_finish_name(done->finish));
}

reins_status summary_dead_end(const job *done, reins_error *error) {
    return error_failed(error, "dead end: %s",
                        reins_generation_describe(done->generation, "dead_end", &(size_t){0}));
}
