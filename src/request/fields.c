#include "request/fields.h"

#include "chat/fields.h"
#include "chat/thinking.h"
#include "core/error.h"
#include "request/foreign_fields.h"
#include "request/foreign_names.h"
#include "request/lists.h"

#include <stdio.h>

static const char *const llama_names[OPTION_COUNT] = {
    [OPT_temp] = "temperature",
    [OPT_penalty_last_n] = "repeat_last_n",
    [OPT_penalty_repeat] = "repeat_penalty",
    [OPT_penalty_freq] = "frequency_penalty",
    [OPT_penalty_present] = "presence_penalty",
    [OPT_max_tokens] = "n_predict",
};

const char *field_name(option_id id) {
    return llama_names[id] ? llama_names[id] : option_table[id].name;
}

static bool names_file(option_id id) {
    return slice_ends_with(slice_of(option_table[id].name), "_file");
}

bool field_is_option(option_id id) {
    return id != OPTION_NONE && (option_group_of(id)->commands & IN_REQUESTS) && !names_file(id);
}

/* ---- Which field stands for each option ---- */

static option_id find_option(const json_t *root, slice name, bool *negates) {
    option_id id = slice_starts_with(name, "-") ? OPTION_NONE : option_find(name, negates);
    return id != OPTION_NONE ? id : foreign_name_option(root, name);
}

option_id field_option(const json_t *root, slice name) {
    return find_option(root, name, &(bool){false});
}

/* For these, all spellings count, since no ban may be lost. */
static bool is_ban_list(option_id id) {
    return id == OPT_banned_strings || id == OPT_banned_regex ||
           id == OPT_banned_regex_case_insensitive;
}

typedef struct {
    const char *name; /* NULL if none does */
    const json_t *value;
    int rank;
    bool negates;
} field;

typedef struct {
    const request_body *body;
    const reins_vocab *vocab;
    reins_options *options;
    field of[OPTION_COUNT];
    field_sink on_other;
    void *user;
    reins_error *error;
} reading;

/* Clients send several spellings at once. Should they differ, the one that llama-server would read
 * wins, and otherwise the first in the table. One that the table lacks comes last. */
static int rank_of(option_id id, const char *name) {
    if (strcmp(name, field_name(id)) == 0) {
        return 0;
    }
    int rank = 1;
    for (option_spelling spelling = {0};
         option_next_spelling(id, &spelling) && !slice_is_name(spelling.text, slice_of(name));) {
        rank++;
    }
    return rank;
}

bool field_is_empty(const json_t *value) {
    return json_is_null(value) || (json_is_string(value) && json_string_length(value) == 0) ||
           (json_is_array(value) && json_array_size(value) == 0);
}

/* OpenRouter's clients send `reasoning` as an object of settings. */
static bool is_namesake(option_id id, const json_t *value) {
    return id == OPT_reasoning && json_is_object(value);
}

static reins_status sort_fields(reading *self) {
    const char *name;
    json_t *value;
    json_object_foreach(self->body->root, name, value) {
        bool negates = false;
        option_id id = find_option(self->body->root, slice_of(name), &negates);
        if (id != OPTION_NONE && names_file(id) && !field_is_empty(value)) {
            return error_input(self->error, "%.80s: a request can't name a file; send its contents",
                               name);
        }
        if (!field_is_option(id) || is_namesake(id, value)) {
            if (foreign_name_use_of(self->body->root, name) != FOREIGN_NAME_HONOURED) {
                self->on_other(self->user, name);
            }
        } else if (!field_is_empty(value) &&
                   (!self->of[id].name || rank_of(id, name) < self->of[id].rank)) {
            self->of[id] = (field){name, value, rank_of(id, name), negates};
        }
    }
    return REINS_OK;
}

const char *field_overruling(const json_t *root, const char *name) {
    option_id id = field_option(root, slice_of(name));
    const json_t *own = json_object_get(root, name);
    if (!field_is_option(id) || field_is_empty(own) || is_ban_list(id)) {
        return NULL;
    }
    field best = {0};
    const char *other;
    json_t *value;
    json_object_foreach((json_t *)root, other, value) {
        if (!field_is_empty(value) && rank_of(id, other) < (best.name ? best.rank : INT32_MAX) &&
            field_option(root, slice_of(other)) == id) {
            best = (field){.name = other, .value = value, .rank = rank_of(id, other)};
        }
    }
    bool agrees = json_is_number(own) && json_is_number(best.value)
                      ? json_number_value(own) == json_number_value(best.value)
                      : json_equal(own, best.value);
    return agrees ? NULL : best.name;
}

/* ---- Values ---- */

static reins_status set_dumped(const reading *self, option_id id, const json_t *value) {
    char *text = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    reins_status status = text ? options_set(self->options, id, slice_of(text), self->error)
                               : error_memory(self->error);
    free(text);
    return status;
}

static reins_status set_joined(const reading *self, option_id id, const json_t *parts,
                               const char *separator) {
    buffer text = {0};
    reins_status status = REINS_OK;
    for (size_t i = 0; status == REINS_OK && i < json_array_size(parts); i++) {
        slice part = string_of(json_array_get(parts, i));
        if (!json_is_string(json_array_get(parts, i))) {
            status = error_input(self->error, "entry %zu is not a string", i + 1);
        } else if (!buffer_append(&text, separator, i > 0) ||
                   !buffer_append(&text, part.bytes, part.size)) {
            status = error_memory(self->error);
        }
    }
    if (status == REINS_OK) {
        status = options_set(self->options, id, (slice){text.at, text.count}, self->error);
    }
    array_free(&text);
    return status;
}

/* OpenAI's seeds have 64 bits and a sign, and llama.cpp spells "any" as the largest of 32. */
static reins_status set_seed(const reading *self, json_int_t seed) {
    json_int_t largest = (json_int_t)option_table[OPT_seed].highest;
    char text[32];
    (void)snprintf(text, sizeof text, "%lld",
                   (long long)(seed == -1 || seed == UINT32_MAX ? -1 : seed & largest));
    return options_set(self->options, OPT_seed, slice_of(text), self->error);
}

static reins_status set_lines(const reading *self, option_id id, const json_t *value) {
    return json_is_array(value) ? set_joined(self, id, value, "\n")
           : json_is_string(value)
               ? options_set(self->options, id, string_of(value), self->error)
               : error_input(self->error, "it must be a string, or an array of lines");
}

/* The rules of one request are one text, but each of its extra scripts is a text of its own. */
static reins_status set_texts(const reading *self, option_id id, const json_t *value) {
    if (id != OPT_extra_scripts || !json_is_array(value)) {
        return set_lines(self, id, value);
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        TRY(set_lines(self, id, json_array_get(value, i)));
    }
    return REINS_OK;
}

static reins_status set_value(const reading *self, option_id id, const json_t *value) {
    option_type type = option_table[id].type;
    if (option_table[id].traits & HOLDS_LINES) {
        return set_texts(self, id, value);
    }
    if (type == OPTION_LIST) {
        return list_apply(self->options, id, value, self->vocab, self->error);
    }
    if (json_is_string(value)) {
        return options_set(self->options, id, string_of(value), self->error);
    }
    if (id == OPT_seed && json_is_integer(value)) {
        return set_seed(self, json_integer_value(value));
    }
    if (id == OPT_samplers && json_is_array(value)) {
        return set_joined(self, id, value, ";");
    }
    if (id == OPT_json_schema || id == OPT_chat_template_kwargs) {
        return json_is_object(value) ? set_dumped(self, id, value)
                                     : error_input(self->error, "it must be an object");
    }
    return type == OPTION_TEXT ? error_input(self->error, "it must be a string")
                               : set_dumped(self, id, value);
}

reins_status field_blame(reins_status status, const char *name, reins_error *error) {
    if (status == REINS_ERROR_INPUT && !slice_starts_with(slice_of(error->message), name)) {
        reins_error cause = *error;
        error_write(error, status, 0, 0, "%s: %s", name, cause.message);
    }
    return status;
}

/* ---- Options that bear on each other ---- */

static void unset_range(reins_options *options, option_id first, option_id last) {
    for (option_id id = first; id <= last; id++) {
        options_unset(options, id);
    }
}

/* For SillyTavern and llama-server, {} beside a grammar, even an empty one, is no schema. */
static bool stands_for_no_schema(const json_t *root, const json_t *schema) {
    return json_is_object(schema) && json_object_size(schema) == 0 &&
           (json_object_get(root, "grammar") || json_object_get(root, "grammar_string")) &&
           !json_is_true(json_object_get(root, "json_schema_allow_empty"));
}

static reins_status check_grammar_fields(reading *self) {
    field *schema = &self->of[OPT_json_schema];
    field *gbnf = &self->of[OPT_grammar];
    if (stands_for_no_schema(self->body->root, schema->value)) {
        *schema = (field){0};
    }
    /* SillyTavern saves both, and lets the schema win. */
    if (schema->name && gbnf->name && strcmp(gbnf->name, "grammar_string") == 0) {
        self->on_other(self->user, gbnf->name);
        *gbnf = (field){0};
    }
    if (schema->name && gbnf->name) {
        return error_input(self->error, "give either grammar or json_schema, not both");
    }
    return REINS_OK;
}

/* A request's variables add to the default ones, and its word on reasoning outweighs theirs. */
static reins_status merge_variables(reading *self) {
    field *given = &self->of[OPT_chat_template_kwargs];
    if (json_object_get(given->value, THINKING_SWITCH)) {
        options_unset(self->options, OPT_reasoning);
    }
    slice defaults = options_slice(self->options, OPT_chat_template_kwargs);
    if (defaults.size == 0 || (given->name && !json_is_object(given->value))) {
        return REINS_OK;
    }
    json_t *all = json_loadb(defaults.bytes, defaults.size, JSON_ALLOW_NUL, NULL);
    if (self->of[OPT_reasoning].name) {
        json_object_del(all, THINKING_SWITCH);
    }
    bool merged = all && (!given->name || json_object_update(all, (json_t *)given->value) == 0);
    reins_status status =
        merged ? set_dumped(self, OPT_chat_template_kwargs, all) : error_memory(self->error);
    json_decref(all);
    *given = (field){0};
    return status;
}

static bool adds_to_defaults(option_id id) {
    return is_ban_list(id) || id == OPT_logit_bias;
}

void fields_make_way(reins_options *options, const bool given[OPTION_COUNT]) {
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        bool replaces = option_table[id].type == OPTION_LIST && !adds_to_defaults(id) &&
                        !(option_table[id].traits & HOLDS_LINES);
        if (given[id] && replaces) {
            options_unset(options, id);
        }
        if (given[id] && id >= OPT_grammar && id <= OPT_json_schema_file) {
            unset_range(options, OPT_grammar, OPT_json_schema_file);
        }
    }
    if (given[OPT_allowlist_unicode_rule] || given[OPT_allowlist_keyword]) {
        options_unset(options, OPT_allowlist_unicode_rule);
        options_unset(options, OPT_allowlist_keyword);
    }
    if (given[OPT_spec_type]) {
        unset_range(options, OPT_spec_type, option_group_of(OPT_spec_type)[1].first - 1);
    }
}

static reins_status make_way(reading *self) {
    TRY(check_grammar_fields(self));
    bool given[OPTION_COUNT];
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        given[id] = self->of[id].name != NULL;
        if (adds_to_defaults(id) && !options_on(self->options, OPT_inherit_bans)) {
            options_unset(self->options, id);
        }
    }
    fields_make_way(self->options, given);
    return merge_variables(self);
}

static reins_status apply(const reading *self, option_id id) {
    field given = self->of[id];
    if (given.name) {
        TRY(field_blame(set_value(self, id, given.value), given.name, self->error));
        self->options->number[id] =
            given.negates ? !options_on(self->options, id) : self->options->number[id];
    }
    return REINS_OK;
}

reins_status field_apply(reins_options *options, option_id id, const char *name,
                         const json_t *value, const reins_vocab *vocab, reins_error *error) {
    if (!value || field_is_empty(value)) {
        return REINS_OK;
    }
    bool given[OPTION_COUNT] = {false};
    given[id] = true;
    fields_make_way(options, given);
    const reading self = {.vocab = vocab, .options = options, .error = error};
    return field_blame(set_value(&self, id, value), name, error);
}

static reins_status apply_every_spelling(const reading *self, option_id id) {
    const char *name;
    json_t *value;
    json_object_foreach(self->body->root, name, value) {
        if (!field_is_empty(value) && field_option(self->body->root, slice_of(name)) == id) {
            TRY(field_blame(set_value(self, id, value), name, self->error));
        }
    }
    return REINS_OK;
}

static size_t patterns_in(const reins_options *options) {
    return string_list_count(&options->texts[OPT_banned_regex]) +
           string_list_count(&options->texts[OPT_banned_regex_case_insensitive]);
}

static reins_status apply_all(const reading *self) {
    enum { OWN_PATTERNS_MAX = 1000 };
    size_t inherited = patterns_in(self->options);
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        bool is_staged = id == OPT_allowlist_unicode_rule || id == OPT_allowlist_keyword;
        if (self->of[id].name && !is_staged) {
            TRY(is_ban_list(id) ? apply_every_spelling(self, id) : apply(self, id));
        }
    }
    if (patterns_in(self->options) > inherited + OWN_PATTERNS_MAX) {
        return error_input(self->error, "banned_regex: a request can have at most %d patterns",
                           OWN_PATTERNS_MAX);
    }
    for (size_t i = 0; i < string_list_count(&self->body->bans); i++) {
        TRY(list_add(self->options, OPT_banned_strings, string_list_get(&self->body->bans, i),
                     self->error));
    }
    TRY(foreign_fields_apply(self->body->root, self->options, self->error));
    return list_apply_stages(self->options, self->of[OPT_allowlist_unicode_rule].value,
                             self->of[OPT_allowlist_keyword].value, self->error);
}

reins_status fields_apply(const request_body *body, const reins_vocab *vocab,
                          reins_options *options, field_sink on_other, void *user,
                          reins_error *error) {
    reading self = {.body = body,
                    .vocab = vocab,
                    .options = options,
                    .on_other = on_other,
                    .user = user,
                    .error = error};
    TRY(foreign_fields_tidy(body->root, error));
    TRY(sort_fields(&self));
    TRY(apply(&self, OPT_inherit_bans));
    TRY(make_way(&self));
    return apply_all(&self);
}
