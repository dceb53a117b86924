#include "request/lists.h"

#include "chat/fields.h"
#include "core/adjustment.h"
#include "core/error.h"
#include "core/number.h"
#include "core/vocab.h"

#include <math.h>
#include <stdio.h>

reins_status list_add(reins_options *options, option_id id, slice entry, reins_error *error) {
    return entry.size > 0 ? options_set(options, id, entry, error) : REINS_OK;
}

/* ---- Biases ---- */

static reins_status bias_token(reins_options *options, double token, double bias,
                               reins_error *error) {
    char id[NUMBER_TEXT_MAX];
    char size[NUMBER_TEXT_MAX];
    char entry[2 * NUMBER_TEXT_MAX];
    (void)snprintf(entry, sizeof entry, "%s%c%s", number_format(token, id), bias < 0 ? '-' : '+',
                   bias < -BIAS_LIMIT ? "inf" : number_format(fabs(bias), size));
    return options_set(options, OPT_logit_bias, slice_of(entry), error);
}

static reins_status bias_text(reins_options *options, slice text, double bias,
                              const reins_vocab *vocab, reins_error *error) {
    enum { TEXT_BYTES_MAX = 4096 };
    if (!vocab) {
        return error_input(error, "give token ids here, not the text \"%.*s\"",
                           EXCERPT(text.bytes, text.size));
    }
    if (text.size > TEXT_BYTES_MAX) {
        return error_input(error, "a text is longer than %d bytes", TEXT_BYTES_MAX);
    }
    token_list tokens = {0};
    reins_status status = vocab_spell(vocab, text, &tokens, error);
    for (size_t i = 0; status == REINS_OK && i < tokens.count; i++) {
        status = bias_token(options, tokens.at[i], bias, error);
    }
    array_free(&tokens);
    return status;
}

static reins_status read_bias(const json_t *value, double *bias, reins_error *error) {
    *bias = json_is_false(value) ? -INFINITY : json_number_value(value);
    return json_is_false(value) || json_is_number(value)
               ? REINS_OK
               : error_input(error, "a bias must be a number, or false for a ban");
}

static reins_status add_pair(reins_options *options, const json_t *pair, const reins_vocab *vocab,
                             reins_error *error) {
    const json_t *target = json_array_get(pair, 0);
    if (json_array_size(pair) != 2 || !(json_is_number(target) || json_is_string(target))) {
        return error_input(error, "an entry must be a token id or a text, and a bias: [15043, 1]");
    }
    double bias;
    TRY(read_bias(json_array_get(pair, 1), &bias, error));
    return json_is_number(target) ? bias_token(options, json_number_value(target), bias, error)
                                  : bias_text(options, string_of(target), bias, vocab, error);
}

static reins_status add_biases_by_key(reins_options *options, const json_t *object,
                                      const reins_vocab *vocab, reins_error *error) {
    const char *key;
    json_t *value;
    json_object_foreach((json_t *)object, key, value) {
        double bias;
        double token;
        TRY(read_bias(value, &bias, error));
        bool is_id = key[strspn(key, "0123456789")] == '\0' && number_parse(slice_of(key), &token);
        TRY(is_id ? bias_token(options, token, bias, error)
                  : bias_text(options, slice_of(key), bias, vocab, error));
    }
    return REINS_OK;
}

/* ---- Any list ---- */

static reins_status add_entries(reins_options *options, option_id id, const json_t *array,
                                const reins_vocab *vocab, reins_error *error) {
    for (size_t i = 0; i < json_array_size(array); i++) {
        const json_t *entry = json_array_get(array, i);
        bool is_ban = id == OPT_banned_strings;
        entry =
            is_ban && json_is_string(json_array_get(entry, 0)) ? json_array_get(entry, 0) : entry;
        if (json_is_string(entry)) {
            TRY(list_add(options, id, string_of(entry), error));
        } else if (id == OPT_logit_bias) {
            TRY(add_pair(options, entry, vocab, error));
        } else if (is_ban && json_is_integer(entry)) {
            TRY(bias_token(options, json_number_value(entry), -INFINITY, error));
        } else {
            return error_input(error, "entry %zu is not a string", i + 1);
        }
    }
    return REINS_OK;
}

/* Some clients send these two lists as JSON inside a string. */
static reins_status add_string(reins_options *options, option_id id, slice text,
                               reins_error *error) {
    bool may_nest = id == OPT_banned_strings || id == OPT_dry_sequence_breakers;
    slice trimmed = slice_trim(text);
    if (!may_nest || !slice_starts_with(trimmed, "[") || !slice_ends_with(trimmed, "]")) {
        return list_add(options, id, text, error);
    }
    enum { NESTED_BYTES_MAX = 1 << 20 };
    json_t *inner = text.size <= NESTED_BYTES_MAX
                        ? json_loadb(text.bytes, text.size, JSON_ALLOW_NUL, NULL)
                        : NULL;
    reins_status status =
        inner ? add_entries(options, id, inner, NULL, error)
              : error_input(error, "the string looks like a list, but is no JSON of up to 1 MiB; "
                                   "send an array of strings");
    json_decref(inner);
    return status;
}

reins_status list_apply(reins_options *options, option_id id, const json_t *value,
                        const reins_vocab *vocab, reins_error *error) {
    if (json_is_string(value)) {
        return add_string(options, id, string_of(value), error);
    }
    if (id == OPT_logit_bias && json_is_object(value)) {
        return add_biases_by_key(options, value, vocab, error);
    }
    return !value || json_is_array(value) ? add_entries(options, id, value, vocab, error)
                                          : error_input(error, "it must be an array");
}

reins_status list_apply_stages(reins_options *options, const json_t *rules, const json_t *keywords,
                               reins_error *error) {
    bool is_staged = json_is_array(json_array_get(rules, 0));
    size_t count = json_is_string(keywords) ? 1 : json_array_size(keywords);
    bool fits = (!keywords || count > 0) && (!is_staged || json_array_size(rules) <= count + 1);
    for (size_t stage = 0; fits && stage <= count; stage++) {
        const json_t *own = is_staged ? json_array_get(rules, stage) : stage == 0 ? rules : NULL;
        const json_t *keyword =
            json_is_string(keywords) ? keywords : json_array_get(keywords, stage);
        reins_status status = list_apply(options, OPT_allowlist_unicode_rule, own, NULL, error);
        if (status != REINS_OK) {
            reins_error cause = *error;
            return error_set(error, status, "allowlist_unicode_rule: %s", cause.message);
        }
        fits = stage == count || json_is_string(keyword);
        TRY(fits && stage < count
                ? options_set(options, OPT_allowlist_keyword, string_of(keyword), error)
                : REINS_OK);
    }
    return fits ? REINS_OK
                : error_input(error, "allowlist_keyword must have a string for each array of "
                                     "allowlist_unicode_rule after the first");
}
