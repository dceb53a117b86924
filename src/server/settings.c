#include "server/settings.h"

#include "request/fields.h"
#include "request/json_values.h"

#include <math.h>

/* NULL for a text or a list. JSON has no infinity. */
static json_t *value_of(option_id id, double number) {
    switch (option_table[id].type) {
    case OPTION_SWITCH:
        return json_boolean(number != 0);
    case OPTION_INTEGER:
        return json_integer((json_int_t)number);
    case OPTION_REAL:
        return isfinite(number) ? json_real(number) : json_null();
    case OPTION_CHOICE:
        return json_of_bytes(option_choice(id, (int)number));
    default:
        return NULL;
    }
}

json_t *settings_of_numbers(const double numbers[LIBRARY_OPTION_COUNT], sampler_order samplers) {
    json_t *names = json_array();
    for (int i = 0; i < samplers.count; i++) {
        json_array_append_new(names, json_string(sampler_name(samplers.at[i])));
    }
    json_t *all = json_pack("{so so}", "samplers", names, "max_tokens",
                            value_of(OPT_max_tokens, numbers[OPT_max_tokens]));
    for (option_id id = 0; id < LIBRARY_OPTION_COUNT; id++) {
        if (!(option_table[id].traits & DEFAULT_VARIES)) {
            json_object_set_new(all, field_name(id), value_of(id, numbers[id]));
        }
    }
    return all;
}

static json_t *list_of(const string_list *list) {
    written_array all = {0};
    for (size_t i = 0; i < string_list_count(list); i++) {
        written_array_add(&all, json_of_bytes(string_list_get(list, i)));
    }
    return written_array_end(&all);
}

json_t *settings_of(const reins_options *options, const reins_rules *rules) {
    written_array biases = {0};
    for (size_t i = 0; i < rules->biases.count; i++) {
        const adjustment *each = &rules->biases.at[i];
        written_array_add(&biases, json_pack("{si so}", "token", each->token, "bias",
                                             value_of(OPT_banned_bias, each->delta)));
    }
    json_t *all = settings_of_numbers(options->number, order_of_options(options));
    json_object_update_new(all,
                           json_pack("{so so so so}", "stop", list_of(&options->texts[OPT_stop]),
                                     "dry_sequence_breakers", list_of(&rules->breakers.texts),
                                     "logit_bias", written_array_end(&biases), "grammar",
                                     json_of_bytes(options_slice(options, OPT_grammar))));
    return all;
}

size_t settings_bytes(const reins_options *options, const reins_rules *rules) {
    enum { BIAS_BYTES = sizeof "{\"token\":100000,\"bias\":-100.0}," };
    return options->texts[OPT_stop].bytes.count + rules->breakers.texts.bytes.count +
           rules->biases.count * BIAS_BYTES + options_slice(options, OPT_grammar).size;
}
