#include "core/sampler/order.h"

#include "core/error.h"
#include "core/slice.h"

static const struct {
    const char *name;
    const char *aliases;
    char letter;
    option_id first, last; /* its settings */
} samplers[SAMPLER_COUNT] = {
    [SAMPLER_PENALTIES] = {"penalties", "", 'e', OPT_penalty_last_n, OPT_penalty_present},
    [SAMPLER_DRY] = {"dry", "", 'd', OPT_dry_multiplier, OPT_dry_penalty_last_n},
    [SAMPLER_SEQREP] = {"seqrep", "", 'q', OPT_seqrep_presence_penalty, OPT_seqrep_mid_word_scale},
    [SAMPLER_TOP_N_SIGMA] = {"top_n_sigma", "n", 's', OPT_top_n_sigma, OPT_top_n_sigma},
    [SAMPLER_TOP_K] = {"top_k", "", 'k', OPT_top_k, OPT_top_k},
    [SAMPLER_TAIL_FREE] = {"tfs_z", "tfs", 'f', OPT_tfs_z, OPT_tfs_z},
    [SAMPLER_TYPICAL] = {"typ_p", "typical_p typical typ", 'y', OPT_typical_p, OPT_typical_p},
    [SAMPLER_TOP_P] = {"top_p", "nucleus", 'p', OPT_top_p, OPT_top_p},
    [SAMPLER_MIN_P] = {"min_p", "", 'm', OPT_min_p, OPT_min_p},
    [SAMPLER_XTC] = {"xtc", "", 'x', OPT_xtc_probability, OPT_xtc_threshold},
    [SAMPLER_TEMPERATURE] = {"temperature", "temp", 't', OPT_temp, OPT_dynatemp_exponent},
    [SAMPLER_ADAPTIVE_P] = {"adaptive_p", "w", 'a', OPT_adaptive_target, OPT_adaptive_updt_w_cur},
};

const char *sampler_name(sampler_id sampler) {
    return samplers[sampler].name;
}

sampler_id sampler_of_setting(option_id setting) {
    sampler_id id = 0;
    while (id < SAMPLER_COUNT && (setting < samplers[id].first || setting > samplers[id].last)) {
        id++;
    }
    return id;
}

static bool is_named(sampler_id id, slice name) {
    slice rest = slice_of(samplers[id].aliases);
    slice known = slice_of(samplers[id].name);
    while (!slice_is_name(name, known)) {
        if (!slice_split(&rest, " ", &known)) {
            return name.size == 1 && name.bytes[0] == samplers[id].letter;
        }
    }
    return true;
}

static sampler_id find(slice name) {
    sampler_id id = 0;
    while (id < SAMPLER_COUNT && !is_named(id, name)) {
        id++;
    }
    return id;
}

static bool is_letters(slice word) {
    for (size_t i = 0; i < word.size; i++) {
        if (find((slice){word.bytes + i, 1}) == SAMPLER_COUNT) {
            return false;
        }
    }
    return find(word) == SAMPLER_COUNT;
}

/* `names` has the name that each member was added by. */
static reins_status add(sampler_order *self, slice name, slice names[SAMPLER_COUNT],
                        reins_error *error) {
    sampler_id id = find(name);
    if (id == SAMPLER_COUNT) {
        return error_input(
            error,
            "unknown sampler \"%.*s\"; there are penalties, dry, seqrep, top_n_sigma, "
            "top_k, tfs_z, typ_p, top_p, min_p, xtc, temperature and adaptive_p",
            EXCERPT(name.bytes, name.size));
    }
    if (order_has(self, id)) {
        /* A new SillyTavern lists both typ_p and typical_p, for servers old and new. */
        return slice_is_name(name, names[id])
                   ? error_input(error, "the sampler %s is named twice", samplers[id].name)
                   : REINS_OK;
    }
    names[id] = name;
    self->at[self->count++] = id;
    self->members |= 1U << id;
    return REINS_OK;
}

reins_status order_parse(sampler_order *self, slice text, reins_error *error) {
    *self = (sampler_order){0};
    text = slice_trim(text);
    slice names[SAMPLER_COUNT] = {0};
    bool letters = is_letters(text);
    for (size_t i = 0; letters && i < text.size; i++) {
        TRY(add(self, (slice){text.bytes + i, 1}, names, error));
    }
    for (slice name; !letters && slice_split(&text, ";, ", &name);) {
        TRY(name.size > 0 ? add(self, name, names, error) : REINS_OK);
    }
    if (!order_has(self, SAMPLER_SEQREP)) {
        memmove(self->at + 1, self->at, (size_t)self->count++ * sizeof *self->at);
        self->at[0] = SAMPLER_SEQREP;
        self->members |= 1U << SAMPLER_SEQREP;
    }
    return REINS_OK;
}

sampler_order order_of_options(const reins_options *options) {
    sampler_order order = {.members = (1U << SAMPLER_COUNT) - 1};
    for (; order.count < SAMPLER_COUNT; order.count++) {
        order.at[order.count] = (sampler_id)order.count;
    }
    if (options->given[OPT_samplers]) {
        order_parse(&order, options_slice(options, OPT_samplers),
                    NULL); /* checked when it was set */
    }
    return order;
}
