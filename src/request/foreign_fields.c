#include "request/foreign_fields.h"

#include "chat/fields.h"
#include "core/error.h"
#include "core/number.h"
#include "core/sampler/order.h"
#include "request/fields.h"
#include "request/foreign_lists.h"
#include "request/foreign_names.h"

#include <math.h>

static reins_status unwrap(json_t *root, reins_error *error) {
    /* SillyTavern's master export, and a story that KoboldAI Lite has saved. */
    static const char *const wrappers[] = {"preset", "savedsettings"};
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        json_t *inner = json_object_get(root, wrappers[i]);
        if (!json_is_object(inner)) {
            continue;
        }
        if (json_object_size(inner) > FIELDS_MAX) {
            return error_input(error, "%s has more than %d fields", wrappers[i], FIELDS_MAX);
        }
        json_incref(inner);
        json_object_del(root, wrappers[i]);
        bool is_moved = json_object_update_missing(root, inner) == 0;
        json_decref(inner);
        TRY(is_moved ? REINS_OK : error_memory(error));
    }
    return REINS_OK;
}

/* A name that is there in both spellings is left, and so gets a warning. */
static reins_status respell(json_t *root, reins_error *error) {
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(root, next, name, value) {
        slice usual = foreign_name_spelling(slice_of(name));
        if (usual.bytes != name && !json_object_getn(root, usual.bytes, usual.size)) {
            if (json_object_setn(root, usual.bytes, usual.size, value) != 0) {
                return error_memory(error);
            }
            json_object_del(root, name);
        }
    }
    return REINS_OK;
}

reins_status foreign_fields_tidy(json_t *root, reins_error *error) {
    TRY(unwrap(root, error));
    return respell(root, error);
}

/* ---- The end token ---- */

lite_end_mode foreign_fields_end_mode(const json_t *root) {
    /* It is saved as a number at first, and as a string once the settings have been confirmed. */
    const json_t *mode = member_of(root, "eos_ban_mode");
    return json_number_value(mode) == 2 || string_is(mode, "2")   ? LITE_END_BANNED
           : json_number_value(mode) == 3 || string_is(mode, "3") ? LITE_END_BYPASSED
                                                                  : LITE_END_ALLOWED;
}

/* ---- Dynamic temperature, given by its two ends ---- */

static reins_status set_number(reins_options *options, option_id id, double value,
                               reins_error *error) {
    char text[NUMBER_TEXT_MAX];
    return options_set(options, id, slice_of(number_format(value, text)), error);
}

static reins_status apply_ends(const json_t *root, const char *const names[3],
                               reins_options *options, reins_error *error) {
    bool is_on = false;
    TRY(body_switch(root, names[0], &is_on, error));
    if (!is_on || member_of(root, "dynatemp_range")) {
        return REINS_OK;
    }
    if (!json_is_number(member_of(root, names[1])) || !json_is_number(member_of(root, names[2]))) {
        return error_input(error, "%s needs numbers in %s and %s", names[0], names[1], names[2]);
    }
    double low = json_number_value(member_of(root, names[1]));
    double high = json_number_value(member_of(root, names[2]));
    TRY(field_blame(set_number(options, OPT_temp, (low + high) / 2, error), names[0], error));
    return field_blame(set_number(options, OPT_dynatemp_range, fabs(high - low) / 2, error),
                       names[0], error);
}

/* ---- The order of the samplers ---- */

bool foreign_fields_name_samplers(const json_t *root) {
    const json_t *samplers = member_of(root, "samplers");
    return samplers && !field_is_empty(samplers);
}

bool foreign_fields_is_usual_order(const json_t *order) {
    static const int usual[] = {6, 0, 1, 3, 4, 2, 5};
    bool is_usual = json_array_size(order) == COUNT_OF(usual);
    for (size_t i = 0; is_usual && i < COUNT_OF(usual); i++) {
        is_usual = json_number_value(json_array_get(order, i)) == usual[i];
    }
    return is_usual;
}

static bool append_name(buffer *names, const char *name) {
    return buffer_append(names, name, strlen(name)) && buffer_append(names, ";", 1);
}

/* koboldcpp numbers seven samplers, and has fixed places for the later ones. Its 1 is top-a. */
static reins_status name_numbered(const json_t *order, buffer *names, reins_error *error) {
    static const char *const numbered[] = {
        "top_k", "", "top_p;min_p", "tfs_z", "typ_p", "temperature;top_n_sigma", "penalties"};
    const size_t count = COUNT_OF(numbered);
    unsigned seen = 0;
    bool fits = append_name(names, "dry");
    for (size_t i = 0; i < MAX(json_array_size(order), 1); i++) {
        const json_t *entry = json_array_get(order, i);
        double given = json_is_number(entry) ? json_number_value(entry) : -1;
        size_t number =
            given >= 0 && given < (double)count && given == floor(given) ? (size_t)given : count;
        if (number == count || (seen >> number & 1)) {
            return error_input(error, "sampler_order must be an array of different numbers from "
                                      "0 to 6, as in [6, 0, 1, 3, 4, 2, 5]");
        }
        seen |= 1U << number;
        fits = fits && append_name(names, numbered[number]);
    }
    return fits && append_name(names, "xtc;adaptive_p") ? REINS_OK : error_memory(error);
}

/* An old preset lacks the samplers that came later, or that llama.cpp then ran without being asked.
 * SillyTavern adds them when it loads one, and so does this, each before its usual successor. */
static reins_status name_completed(const reins_options *options, buffer *names,
                                   reins_error *error) {
    sampler_order order = order_of_options(options);
    unsigned named = order.members;
    bool fits = true;
    for (int i = 0; i <= order.count; i++) {
        sampler_id next = i < order.count ? order.at[i] : SAMPLER_COUNT;
        for (sampler_id missing = 0; missing < next; missing++) {
            fits = fits && ((named >> missing & 1) || append_name(names, sampler_name(missing)));
            named |= 1U << missing;
        }
        fits = fits && (next == SAMPLER_COUNT || append_name(names, sampler_name(next)));
    }
    return fits ? REINS_OK : error_memory(error);
}

static reins_status apply_order(const json_t *root, reins_options *options, reins_error *error) {
    const json_t *numbers = member_of(root, "sampler_order");
    if (!numbers || field_is_empty(numbers)) {
        return REINS_OK;
    }
    /* Only a saved preset has both. */
    buffer names = {0};
    reins_status status = foreign_fields_name_samplers(root)
                              ? name_completed(options, &names, error)
                              : name_numbered(numbers, &names, error);
    if (status == REINS_OK) {
        status = options_set(options, OPT_samplers, (slice){names.at, names.count - 1}, error);
    }
    array_free(&names);
    return status;
}

/* ---- Lists ---- */

static reins_status apply_lists(const json_t *root, reins_options *options, reins_error *error) {
    static const struct {
        const char *name;
        reins_status (*add)(reins_options *options, const json_t *value, reins_error *error);
        bool may_be_withheld;
    } lists[] = {
        {"banned_tokens", foreign_list_add_bans, true},
        {"global_banned_tokens", foreign_list_add_bans, true},
        {"custom_token_bans", foreign_list_add_token_ids, false},
        {"tokenbans", foreign_list_add_lite_bans, false},
        {"extrastopseq", foreign_list_add_lite_stops, false},
    };
    bool sends = true;
    TRY(body_switch(root, "send_banned_tokens", &sends, error));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const json_t *value = member_of(root, lists[i].name);
        if (value && !field_is_empty(value) && (sends || !lists[i].may_be_withheld)) {
            TRY(field_blame(lists[i].add(options, value, error), lists[i].name, error));
        }
    }
    return REINS_OK;
}

void foreign_fields_read_as_koboldcpp(const json_t *root, reins_options *options) {
    const json_t *range = member_of(root, "dry_penalty_last_n");
    if (json_is_number(range) && json_number_value(range) == 0) {
        options->number[OPT_dry_penalty_last_n] = -1;
    }
}

reins_status foreign_fields_apply(const json_t *root, reins_options *options, reins_error *error) {
    static const char *const saved[] = {"dynatemp", "min_temp", "max_temp"};
    static const char *const sent[] = {"dynamic_temperature", "dynatemp_low", "dynatemp_high"};
    TRY(apply_ends(root, saved, options, error));
    TRY(apply_ends(root, sent, options, error));
    TRY(apply_order(root, options, error));
    if (foreign_fields_end_mode(root) == LITE_END_BANNED) {
        TRY(options_set(options, OPT_ignore_eos, slice_of("true"), error));
    }
    if (string_is(member_of(root, "api_type"), "koboldcpp")) { /* SillyTavern passes that on */
        foreign_fields_read_as_koboldcpp(root, options);
    }
    return apply_lists(root, options, error);
}
