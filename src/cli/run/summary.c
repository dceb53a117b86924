#include "cli/run/summary.h"

#include "chat/fields.h"
#include "cli/report.h"
#include "core/generation/trace.h"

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

/* Those that drafted anything, or NULL. */
static json_t *drafters_of(const job *done) {
    json_t *all = stat_of(done, "drafted") > 0 ? json_object() : NULL;
    for (draft_source source = 0; all && source < DRAFT_SOURCES; source++) {
        draft_tally tally = done->generation->drafts.tallies[source];
        if (tally.drafted > 0) {
            json_object_set_new(all, draft_source_name(done->generation, source),
                                json_pack("{sI sI so}", "drafted", (json_int_t)tally.drafted,
                                          "accepted", (json_int_t)tally.accepted, "ms",
                                          figure_of(tally.ms)));
        }
    }
    return all;
}

json_t *summary_json(const job *done, const reins_options *options, const json_t *message,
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
    slice text = string_of(member_of(message, "content"));
    slice reasoning = string_of(member_of(message, "reasoning_content"));
    return json_pack("{ss% ss% sO* so ss sI so so so* ss*}", "text", text.bytes, text.size,
                     "reasoning", reasoning.bytes, reasoning.size, "tool_calls",
                     member_of(message, "tool_calls"), "tokens", ids, "finish_reason",
                     failure ? "error" : finish_name(done->finish), "seed", stat_of(done, "seed"),
                     "stats", stats, "timings", timings, "probabilities",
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
    for (draft_source source = 0; source < DRAFT_SOURCES; source++) {
        draft_tally tally = done->generation->drafts.tallies[source];
        size_t used = strlen(drafts);
        if (tally.drafted > 0) {
            (void)snprintf(drafts + used, sizeof drafts - used,
                           " %lld of %lld drafted accepted (%s, %.2f ms),",
                           (long long)tally.accepted, (long long)tally.drafted,
                           draft_source_name(done->generation, source), tally.ms);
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
           done->finish == REINS_FINISH_STOP ? "finished" : finish_name(done->finish));
}

reins_status summary_dead_end(const job *done, reins_error *error) {
    const reins_generation *ended = done->generation;
    const in_force *now = &ended->now;
    char match[128] = "";
    if (ended->record.rejections.count > 0 && ended->match.count > 0) {
        (void)snprintf(match, sizeof match, "; the last text refused was \"%.*s\"",
                       EXCERPT(ended->match.at, ended->match.count));
    }
    return error_failed(error, "dead end: the bans and masks left no token to choose%s%s%s%s",
                        match, now->has_grammar ? "; a grammar is in force" : "",
                        now->allowlist > 0 ? "; an allowlist is in force" : "",
                        ended->config.ignore_eos ? "; ignore_eos masks the end" : "");
}
