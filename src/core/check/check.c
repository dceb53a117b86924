#include "core/check/check.h"

#include "core/check/checker.h"
#include "core/source_name.h"

/* Without a vocabulary, `auto` may yet find tags. */
static void check_reasoning(const checker *self) {
    const reins_options *options = self->options;
    bool has_budget = options->number[OPT_reasoning_budget] >= 0;
    const char *needs_tags = options->number[OPT_reasoning_budget] > 0 ? "reasoning_budget"
                             : options_chose(options, OPT_ban_scope, "reasoning") ? "ban_scope"
                                                                                  : NULL;
    if (needs_tags && self->rules->vocab && !self->rules->tags.present) {
        WARN(self, ((source_place){0, 0}),
             "%s %s: no reasoning tags are known for this model; name them with reasoning_tokens",
             needs_tags,
             options->number[OPT_reasoning_budget] > 0 ? "has no effect" : "leaves nothing banned");
    }
    if (!has_budget && (options_on(options, OPT_reasoning_grace) ||
                        options_slice(options, OPT_reasoning_budget_message).size > 0)) {
        WARN(self, ((source_place){0, 0}),
             "the reasoning's grace and message have no effect without a reasoning_budget");
    }
}

static void check_loops(const checker *self) {
    const reins_options *options = self->options;
    bool is_guarded = options_on(options, OPT_loop_guard) ||
                      (self->rules->rule_set.event_kinds & event_bit(EVENT_LOOP));
    for (option_id id = OPT_loop_length; !is_guarded && id <= OPT_loop_penalty; id++) {
        if (options->number[id] != option_table[id].fallback) {
            WARN(self, ((source_place){0, 0}), "%s has no effect without loop_guard",
                 option_table[id].name);
        }
    }
    for (option_id id = OPT_ban_reuse_words; id <= OPT_ban_reuse_opening; id++) {
        if (options_on(options, id) && !options_on(options, OPT_ban_reuse_replies)) {
            WARN(self, ((source_place){0, 0}), "%s has no effect while ban_reuse_replies is 0",
                 option_table[id].name);
        }
    }
}

void check_rules(const reins_rules *rules, const reins_options *options, findings to) {
    checker self = {rules, rules->scripts.at, options, to};
    check_settings(&self);
    check_phrases(&self);
    check_bans(&self);
    check_reasoning(&self);
    check_loops(&self);
    check_lookalikes(&self);
    check_idle_rules(&self);
    check_cancelled_rules(&self);
    for (int32_t i = 1, count = (int32_t)rules->scripts.count; i < count; i++) {
        named_findings named = {source_of_script(i, count), to};
        checker extra = {rules, &rules->scripts.at[i], options, source_findings(&named)};
        check_settings(&extra);
        check_phrases(&extra);
        check_lookalikes(&extra);
    }
}

reins_status reins_check(const reins_vocab *vocab, const reins_options *options,
                         reins_finding_sink sink, void *user) {
    findings to = {sink, user};
    if (rules_report_line_errors(options, to)) {
        return REINS_ERROR_INPUT;
    }
    reins_error error;
    reins_rules *rules = options_check_settings(options, &error) == REINS_OK
                             ? reins_rules_new(vocab, options, &error)
                             : NULL;
    if (!rules) {
        sink(user, &error);
        return error.status;
    }
    check_rules(rules, options, to);
    reins_rules_free(rules);
    return REINS_OK;
}
