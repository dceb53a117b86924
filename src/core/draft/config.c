#include "core/draft/config.h"

#include "core/error.h"
#include "core/slice.h"

#include <stdio.h>

typedef enum { N_MAX, N_MIN, P_MIN, SIZE_N, SIZE_M, MIN_HITS, KEY_COUNT } key_id;

/* Each key is also an option, which gives it its range. Its default depends on the type. */
static const struct {
    const char *name;
    option_id option;
} keys[KEY_COUNT] = {
    {"n_max", OPT_spec_n_max},
    {"n_min", OPT_spec_n_min},
    {"p_min", OPT_spec_p_min},
    {"ngram_size_n", OPT_spec_ngram_size_n},
    {"ngram_size_m", OPT_spec_ngram_size_m},
    {"ngram_min_hits", OPT_spec_ngram_min_hits},
};

/* As a default, a key that the type doesn't use. As a value, one that wasn't given. */
#define UNSET (-1.0)

/* The defaults are llama.cpp's, for the types that it has, but for a draft model's p_min. With the
 * same noise it often agrees where it is unsure. */
static const struct {
    const char *name;
    double defaults[KEY_COUNT];
} types[] = {
    [DRAFT_NONE] = {"none", {UNSET, UNSET, UNSET, UNSET, UNSET, UNSET}},
    [DRAFT_NGRAM_SIMPLE] = {"ngram-simple", {DRAFT_MAX, 0, UNSET, 12, 48, 1}},
    [DRAFT_NGRAM_MAP_K] = {"ngram-map-k", {DRAFT_MAX, 0, UNSET, 12, 48, 1}},
    [DRAFT_NGRAM_MAP_K4V] = {"ngram-map-k4v", {DRAFT_MAX, 0, UNSET, 12, 48, 1}},
    [DRAFT_NGRAM_MOD] = {"ngram-mod", {64, 48, UNSET, 24, UNSET, UNSET}},
    [DRAFT_SUFFIX] = {"suffix", {24, 0, 0, UNSET, UNSET, UNSET}},
    [DRAFT_MODEL] = {"draft", {16, 0, 0, UNSET, UNSET, UNSET}},
    /* From 32 tokens on, libllama takes other kernels, which can change the text. */
    [DRAFT_AUTO] = {"auto", {24, 0, 0, UNSET, UNSET, UNSET}},
};

#define TYPE_NAMES                                                                                 \
    "auto, none, ngram-simple, ngram-map-k, ngram-map-k4v, ngram-mod, suffix or draft"

const char *draft_type_name(draft_type type) {
    return types[type].name;
}

static bool uses(draft_type type, key_id key) {
    return types[type].defaults[key] != UNSET;
}

static reins_status read_type(slice name, draft_type *type, reins_error *error) {
    static const char *const lacking[] = {"ngram-cache", "draft-eagle3", "eagle3", "draft-mtp",
                                          "mtp"};
    slice meant = slice_is_name(name, slice_of("draft-simple")) ? slice_of("draft") : name;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (slice_is_name(meant, slice_of(types[i].name))) {
            *type = (draft_type)i;
            return REINS_OK;
        }
    }
    if (slice_contains(name, slice_of(","))) {
        return error_input(error, "spec_type takes one type, not the list \"%.*s\"",
                           EXCERPT(name.bytes, name.size));
    }
    for (size_t i = 0; i < COUNT_OF(lacking); i++) {
        if (slice_is_name(name, slice_of(lacking[i]))) {
            return error_input(error, "Reins has no %s drafter; use " TYPE_NAMES, lacking[i]);
        }
    }
    return error_input(error, "spec_type must be " TYPE_NAMES ", not \"%.*s\"",
                       EXCERPT(name.bytes, name.size));
}

static reins_status refuse_key(draft_type type, slice name, reins_error *error) {
    char used[128] = "";
    for (key_id key = 0; key < KEY_COUNT; key++) {
        size_t size = strlen(used);
        if (uses(type, key)) {
            (void)snprintf(used + size, sizeof used - size, "%s%s", size > 0 ? ", " : "",
                           keys[key].name);
        }
    }
    return error_input(error, "spec_type %s has no setting \"%.*s\"; it takes %s", types[type].name,
                       EXCERPT(name.bytes, name.size), used[0] ? used : "no settings");
}

/* Reads one `key=value`. */
static reins_status read_setting(draft_type type, slice text, double values[KEY_COUNT],
                                 reins_error *error) {
    const char *equals = memchr(text.bytes, '=', text.size);
    if (!equals) {
        return error_input(error, "spec_type takes key=value after its colon, not \"%.*s\"",
                           EXCERPT(text.bytes, text.size));
    }
    size_t name_size = (size_t)(equals - text.bytes);
    slice name = slice_trim((slice){text.bytes, name_size});
    key_id key = 0;
    while (key < KEY_COUNT && !slice_is_name(name, slice_of(keys[key].name))) {
        key++;
    }
    if (key == KEY_COUNT || !uses(type, key)) {
        return refuse_key(type, name, error);
    }
    option_row row = option_table[keys[key].option];
    row.name = keys[key].name;
    double value;
    TRY(option_read_number(&row, slice_trim(slice_from(text, name_size + 1)), &value, error));
    if (values[key] != UNSET && value != values[key]) {
        return error_input(error, "spec_type's %s is given twice, with different values", row.name);
    }
    values[key] = value;
    return REINS_OK;
}

static reins_status read_given(const reins_options *options, draft_type *type,
                               double values[KEY_COUNT], reins_error *error) {
    slice text = options->given[OPT_spec_type] ? options_slice(options, OPT_spec_type)
                                               : slice_of(types[DRAFT_AUTO].name);
    const char *colon = memchr(text.bytes, ':', text.size);
    size_t name_size = colon ? (size_t)(colon - text.bytes) : text.size;
    TRY(read_type(slice_trim((slice){text.bytes, name_size}), type, error));
    /* `none` overlooks the flags, so that adding it to any command turns drafting off. */
    for (key_id key = 0; key < KEY_COUNT; key++) {
        bool given = options->given[keys[key].option] && *type != DRAFT_NONE;
        values[key] = given ? options->number[keys[key].option] : UNSET;
        if (given && !uses(*type, key)) {
            return refuse_key(*type, slice_of(keys[key].name), error);
        }
    }
    slice rest = slice_from(text, name_size + (colon != NULL));
    for (slice setting; slice_split(&rest, ",", &setting);) {
        TRY(read_setting(*type, setting, values, error));
    }
    return REINS_OK;
}

reins_status draft_config_read(draft_config *config, const reins_options *options,
                               reins_error *error) {
    draft_type type;
    double given[KEY_COUNT] = {0};
    TRY(read_given(options, &type, given, error));
    double values[KEY_COUNT];
    for (key_id key = 0; key < KEY_COUNT; key++) {
        values[key] = given[key] != UNSET ? given[key] : MAX(types[type].defaults[key], 0);
    }
    key_id longest = uses(type, SIZE_M) && values[SIZE_M] < values[N_MAX] ? SIZE_M : N_MAX;
    if (given[N_MIN] > values[longest]) {
        return error_input(error, "spec_type's n_min is %d, but its %s is only %d",
                           (int)given[N_MIN], keys[longest].name, (int)values[longest]);
    }
    *config = (draft_config){
        .type = type,
        .n_max = (int32_t)values[longest],
        .n_min = (int32_t)MIN(values[N_MIN], values[longest]),
        .p_min = (float)values[P_MIN],
        .ngram_size_n = (int32_t)values[SIZE_N],
        .ngram_size_m = (int32_t)values[SIZE_M],
        .ngram_min_hits = (int32_t)values[MIN_HITS],
    };
    return REINS_OK;
}
