/* What compiled rules hold, for a cache that must know. Each function counts what that type's
 * `free` releases. A test compares the sum with the allocator's own count. */
#include "core/rules.h"

static size_t list_bytes(const string_list *self) {
    return array_bytes(&self->bytes) + array_bytes(&self->ends);
}

static size_t patterns_bytes(const ban_patterns *self) {
    size_t bytes = array_bytes(&self->first_bytes) + array_bytes(&self->starts) +
                   array_bytes(&self->has_anchor) + list_bytes(&self->sources);
    for (size_t i = 0; i < self->codes.count; i++) {
        size_t compiled = 0;
        size_t machine_code = 0;
        (void)pcre2_pattern_info(self->codes.at[i], PCRE2_INFO_SIZE, &compiled);
        (void)pcre2_pattern_info(self->codes.at[i], PCRE2_INFO_JITSIZE, &machine_code);
        bytes += compiled + machine_code;
    }
    return bytes;
}

static size_t script_bytes(const script *self) {
    return list_bytes(&self->texts) + array_bytes(&self->phrases) + array_bytes(&self->biases) +
           array_bytes(&self->deltas) + array_bytes(&self->own) + array_bytes(&self->persistent) +
           array_bytes(&self->phases) + array_bytes(&self->tokens) + self->finder.bytes;
}

static size_t rule_set_bytes(const rule_set *self) {
    size_t bytes = array_bytes(&self->rules) + array_bytes(&self->conditions) +
                   array_bytes(&self->actions) + list_bytes(&self->texts) +
                   array_bytes(&self->matchers) + array_bytes(&self->matcher_of_events) +
                   array_bytes(&self->matcher_of_regex) + patterns_bytes(&self->regexes) +
                   array_bytes(&self->spellings) + array_bytes(&self->tokens) +
                   array_bytes(&self->timed);
    for (size_t i = 0; i < self->matchers.count; i++) {
        bytes += self->matchers.at[i].finder.finder.bytes;
    }
    return bytes;
}

static size_t tags_bytes(const reasoning_tags *self) {
    size_t bytes =
        array_bytes(&self->opening) + array_bytes(&self->specials) + array_bytes(&self->forced);
    for (int section = 0; section < SECTION_COUNT; section++) {
        bytes += list_bytes(&self->texts[section]) + self->finders[section].bytes +
                 list_bytes(&self->sides[section].texts) +
                 array_bytes(&self->sides[section].meanings) + self->sides[section].finder.bytes;
    }
    return bytes;
}

static size_t allowed_bytes(const allow_rules *self, size_t tokens) {
    size_t bytes = self->keywords.bytes + (self->listed ? tokens * sizeof *self->listed : 0) +
                   array_bytes(&self->carriers);
    for (const allow_stage *each = self->stages; each < self->stages + self->stage_count; each++) {
        bytes += array_bytes(&each->characters.spans) +
                 (each->biases ? tokens * sizeof *each->biases : 0);
    }
    return bytes;
}

static size_t breakers_bytes(const breakers *self) {
    return list_bytes(&self->texts) + self->finder.bytes + array_bytes(&self->splits) +
           array_bytes(&self->tails);
}

size_t rules_bytes(const reins_rules *rules) {
    size_t bytes = sizeof *rules + array_bytes(&rules->scripts) + rule_set_bytes(&rules->rule_set) +
                   rules->bans.strings.finder.bytes + patterns_bytes(&rules->bans.patterns) +
                   tags_bytes(&rules->tags) +
                   allowed_bytes(&rules->allowed, (size_t)rules->vocab->count) +
                   list_bytes(&rules->stop_strings) + rules->stops.bytes +
                   array_bytes(&rules->biases) + breakers_bytes(&rules->breakers) +
                   array_bytes(&rules->headers.reply) + array_bytes(&rules->headers.user);
    for (size_t i = 0; i < rules->scripts.count; i++) {
        bytes += script_bytes(&rules->scripts.at[i]);
    }
    return bytes;
}
