#include "core/check/check.h"

#include "core/check/checker.h"
#include "core/generation/config.h"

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

void check_rules(const reins_rules *rules, const reins_options *options, findings to) {
    checker self = {rules, &rules->script, options, to};
    check_settings(&self);
    check_phrases(&self);
    check_short_bans(&self);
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
