#include "core/check/check.h"

#include "core/check/checker.h"
#include "core/generation/config.h"

#include <math.h>

static void check_short_bans(const checker *self) {
    const string_list *bans = &self->options->texts[OPT_banned_strings];
    size_t count = 0;
    slice example = {0};
    for (size_t i = 0; !self->rules->bans.strings.words && i < string_list_count(bans); i++) {
        slice ban = string_list_get(bans, i);
        if (ban_is_short_word(ban) && count++ == 0) {
            example = ban;
        }
    }
    if (count > 0) {
        WARN(self, ((source_place){0, 0}),
             "%zu banned string%s under four letters, such as \"%.*s\", and will match inside many "
             "words; set ban_match to word to ban whole words only",
             count, count == 1 ? " is" : "s are", EXCERPT(example.bytes, example.size));
    }
}

static void check_ban_options(const checker *self) {
    const double *number = self->options->number;
    bool finite = number[OPT_banned_bias] > -INFINITY;
    if (finite && number[OPT_ban_strength] < 1) {
        WARN(self, ((source_place){0, 0}),
             "banned_bias has no effect on bans while ban_strength is under 1");
    }
}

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

void check_rules(const reins_rules *rules, const reins_options *options, findings to) {
    checker self = {rules, &rules->script, options, to};
    check_settings(&self);
    check_phrases(&self);
    check_short_bans(&self);
    check_ban_options(&self);
    check_reasoning(&self);
    check_lookalikes(&self);
}

reins_status reins_check(const reins_vocab *vocab, const reins_options *options,
                         reins_finding_sink sink, void *user) {
    findings to = {sink, user};
    if (script_report_errors(options_slice(options, OPT_script), to)) {
        return REINS_ERROR_INPUT;
    }
    reins_error error;
    generation_config config;
    reins_rules *rules = config_read(&config, options, &error) == REINS_OK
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
