#include "core/rules.h"

#include "core/error.h"
#include "core/number.h"
#include "core/random.h"
#include "core/slice.h"
#include "core/source_name.h"

#include <math.h>

static reins_status add_bias(reins_rules *rules, slice entry, reins_error *error) {
    entry = slice_trim(entry);
    slice rest = entry;
    slice id_text = entry;
    slice_split(&rest, "+-", &id_text);
    double id;
    double bias;
    if (!number_parse(id_text, &id) || id != floor(id) || id > INT32_MAX ||
        !number_parse(slice_from(entry, id_text.size), &bias) ||
        (fabs(bias) > BIAS_LIMIT && bias != -INFINITY)) {
        return error_input(error,
                           "logit_bias must be a token id and a signed number, as in 15043+1 or "
                           "15043-inf, not \"%.*s\"",
                           EXCERPT(entry.bytes, entry.size));
    }
    if (rules->vocab && vocab_check_token(rules->vocab, (reins_token)id, error) != REINS_OK) {
        return error_input(error, "logit_bias: %s", error ? error->message : "");
    }
    adjustment added = {(reins_token)id, (float)bias, BY_LOGIT_BIAS, 0};
    return array_push(&rules->biases, added) ? REINS_OK : error_memory(error);
}

static reins_status compile_stops(reins_rules *rules, const string_list *stops,
                                  reins_error *error) {
    for (size_t i = 0; i < string_list_count(stops); i++) {
        slice stop = string_list_get(stops, i);
        if (!string_list_add(&rules->stop_strings, stop.bytes, stop.size)) {
            return error_memory(error);
        }
    }
    return automaton_build(&rules->stops, stops) ? REINS_OK : error_memory(error);
}

static int32_t count_scripts(const reins_options *options) {
    return 1 + (int32_t)string_list_count(&options->texts[OPT_extra_scripts]);
}

static slice script_source(const reins_options *options, int32_t index) {
    return index == 0 ? options_slice(options, OPT_script)
                      : string_list_get(&options->texts[OPT_extra_scripts], (size_t)index - 1);
}

static reins_status compile_scripts(reins_rules *rules, const reins_options *options,
                                    reins_error *error) {
    int32_t count = count_scripts(options);
    if (count > SCRIPTS_MAX) {
        return error_input(error, "extra_scripts: at most %d scripts can run together",
                           SCRIPTS_MAX);
    }
    for (int32_t i = 0; i < count; i++) {
        if (!array_push(&rules->scripts, (script){.index = i})) {
            return error_memory(error);
        }
        script *added = array_last(&rules->scripts);
        reins_status status = script_parse(added, script_source(options, i), error);
        status = status == REINS_OK ? script_compile(added, rules->vocab, error) : status;
        if (status != REINS_OK) {
            return source_name_error(source_of_script(i, count), status, error);
        }
    }
    return REINS_OK;
}

bool rules_report_line_errors(const reins_options *options, findings to) {
    bool has_any = rule_set_report_errors(&options->texts[OPT_rules], to);
    for (int32_t i = 0, count = count_scripts(options); i < MIN(count, SCRIPTS_MAX); i++) {
        named_findings named = {source_of_script(i, count), to};
        has_any |= script_report_errors(script_source(options, i), source_findings(&named));
    }
    return has_any;
}

static reins_status compile(reins_rules *rules, const reins_options *options, reins_error *error) {
    bool whole_words = options_chose(options, OPT_ban_match, "word");
    TRY(rule_set_parse(&rules->rule_set, &options->texts[OPT_rules], error));
    TRY(compile_scripts(rules, options, error));
    TRY(ban_strings_compile(&rules->bans.strings, &options->texts[OPT_banned_strings], whole_words,
                            error));
    TRY(ban_patterns_compile(&rules->bans.patterns, options, error));
    TRY(reasoning_tags_compile(&rules->tags, options, rules->vocab, error));
    TRY(rule_set_compile(&rules->rule_set, whole_words, &rules->tags, rules->vocab, error));
    TRY(allow_rules_compile(&rules->allowed, options, rules->vocab, &rules->tags.specials, error));
    TRY(compile_stops(rules, &options->texts[OPT_stop], error));
    TRY(breakers_compile(&rules->breakers, options, rules->vocab, error));
    if (!turn_headers_compile(&rules->headers, options, &rules->tags)) {
        return error_memory(error);
    }
    const string_list *biases = &options->texts[OPT_logit_bias];
    for (size_t i = 0; i < string_list_count(biases); i++) {
        TRY(add_bias(rules, string_list_get(biases, i), error));
    }
    return REINS_OK;
}

static uint64_t hash_of(const reins_options *options, option_id id) {
    const buffer *texts = &options->texts[id].bytes;
    uint64_t hash;
    memcpy(&hash, &options->number[id], sizeof hash);
    hash = random_at(hash, texts->count);
    for (size_t at = 0; at < texts->count; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, texts->at + at, MIN(sizeof word, texts->count - at));
        hash = random_at(hash, word);
    }
    return hash;
}

const char *reins_rules_outdated(const reins_rules *rules, const reins_options *options) {
    for (option_id id = option_group_of(OPT_script)->first; id < LIBRARY_OPTION_COUNT; id++) {
        if (rules->hashes[id] != hash_of(options, id)) {
            return option_table[id].name;
        }
    }
    return NULL;
}

reins_rules *reins_rules_new(const reins_vocab *vocab, const reins_options *options,
                             reins_error *error) {
    reins_rules *rules = calloc(1, sizeof *rules);
    if (!rules) {
        (void)error_memory(error);
        return NULL;
    }
    rules->vocab = vocab;
    if (compile(rules, options, error) != REINS_OK) {
        reins_rules_free(rules);
        return NULL;
    }
    for (option_id id = option_group_of(OPT_script)->first; id < LIBRARY_OPTION_COUNT; id++) {
        rules->hashes[id] = hash_of(options, id);
    }
    return rules;
}

void reins_rules_free(reins_rules *rules) {
    if (rules) {
        for (size_t i = 0; i < rules->scripts.count; i++) {
            script_free(&rules->scripts.at[i]);
        }
        array_free(&rules->scripts);
        rule_set_free(&rules->rule_set);
        ban_strings_free(&rules->bans.strings);
        ban_patterns_free(&rules->bans.patterns);
        reasoning_tags_free(&rules->tags);
        allow_rules_free(&rules->allowed);
        string_list_free(&rules->stop_strings);
        automaton_free(&rules->stops);
        array_free(&rules->biases);
        breakers_free(&rules->breakers);
        turn_headers_free(&rules->headers);
        free(rules);
    }
}
