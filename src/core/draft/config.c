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

/* llama.cpp drafts 3 with a head, always. Here a draft ends by itself where it stops paying. */
enum { HEAD_TOKENS = 6 };

/* The other defaults are llama.cpp's, for the types that it has, but for a draft model's p_min.
 * With the same noise it often agrees where it is unsure. */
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
    [DRAFT_MTP] = {"draft-mtp", {HEAD_TOKENS, 0, 0, UNSET, UNSET, UNSET}},
    [DRAFT_EAGLE3] = {"draft-eagle3", {HEAD_TOKENS, 0, 0, UNSET, UNSET, UNSET}},
    /* From 32 tokens on, libllama takes other kernels, which can change the text. */
    [DRAFT_AUTO] = {"auto", {24, 0, 0, UNSET, UNSET, UNSET}},
};

#define TYPE_NAMES                                                                                 \
    "auto, none, ngram-simple, ngram-map-k, ngram-map-k4v, ngram-mod, suffix, draft, "             \
    "draft-mtp or draft-eagle3"

const char *draft_type_name(draft_type type) {
    return types[type].name;
}

static bool uses(draft_type type, key_id key) {
    return types[type].defaults[key] != UNSET;
}

static reins_status read_type(slice name, draft_type *type, reins_error *error) {
    static const char *const lacking[] = {"ngram-cache", "draft-dflash", "draft-dspark"};
    static const char *const other_names[DRAFT_TYPES] = {
        [DRAFT_MODEL] = "draft-simple", [DRAFT_MTP] = "mtp", [DRAFT_EAGLE3] = "eagle3"};
    for (draft_type each = 0; each < DRAFT_TYPES; each++) {
        if (slice_is_name(name, slice_of(types[each].name)) ||
            (other_names[each] && slice_is_name(name, slice_of(other_names[each])))) {
            *type = each;
            return REINS_OK;
        }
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

static reins_status set_value(double *place, double value, const char *name, reins_error *error) {
    if (*place != UNSET && value != *place) {
        return error_input(error, "spec_type's %s is given twice, with different values", name);
    }
    *place = value;
    return REINS_OK;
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
    return set_value(&values[key], value, row.name, error);
}

/* What spec_type and the flags say. */
typedef struct {
    bool is_listed[DRAFT_TYPES];
    double values[DRAFT_TYPES][KEY_COUNT];
} given_settings;

/* Reads TYPE[:key=value,...] any number of times, with commas between. */
static reins_status read_text(given_settings *self, slice rest, reins_error *error) {
    draft_type type = DRAFT_NONE;
    bool takes_settings = false;
    for (slice entry; slice_split(&rest, ",", &entry);) {
        const char *colon = memchr(entry.bytes, ':', entry.size);
        size_t name_size = colon ? (size_t)(colon - entry.bytes) : entry.size;
        slice name = slice_trim((slice){entry.bytes, name_size});
        bool is_setting = takes_settings && (slice_contains(name, slice_of("=")) ||
                                             read_type(name, &(draft_type){0}, NULL) != REINS_OK);
        if (!is_setting) {
            TRY(read_type(name, &type, error));
            self->is_listed[type] = true;
            takes_settings = colon != NULL;
            entry = slice_from(entry, name_size + takes_settings);
        }
        TRY(is_setting || entry.size > 0 ? read_setting(type, entry, self->values[type], error)
                                         : REINS_OK);
    }
    return REINS_OK;
}

/* A flag is for the last drafter that uses its key. `none` overlooks the flags, so that adding it
 * to any command turns drafting off. */
static reins_status read_flag(given_settings *self, key_id key, double value, reins_error *error) {
    draft_type last = DRAFT_NONE;
    draft_type user = DRAFT_NONE;
    for (draft_type type = 0; type < DRAFT_TYPES; type++) {
        last = self->is_listed[type] ? type : last;
        user = self->is_listed[type] && uses(type, key) ? type : user;
    }
    if (user == DRAFT_NONE) {
        return last == DRAFT_NONE ? REINS_OK : refuse_key(last, slice_of(keys[key].name), error);
    }
    return set_value(&self->values[user][key], value, keys[key].name, error);
}

static reins_status read_given(given_settings *self, const reins_options *options,
                               reins_error *error) {
    for (draft_type type = 0; type < DRAFT_TYPES; type++) {
        for (key_id key = 0; key < KEY_COUNT; key++) {
            self->values[type][key] = UNSET;
        }
    }
    slice text = options->given[OPT_spec_type] ? options_slice(options, OPT_spec_type)
                                               : slice_of(types[DRAFT_AUTO].name);
    TRY(text.size > 0 ? read_text(self, text, error) : read_type(text, &(draft_type){0}, error));
    for (key_id key = 0; key < KEY_COUNT; key++) {
        option_id id = keys[key].option;
        TRY(options->given[id] ? read_flag(self, key, options->number[id], error) : REINS_OK);
    }
    return REINS_OK;
}

static reins_status make_config(draft_config *config, draft_type type,
                                const double given[KEY_COUNT], reins_error *error) {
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

reins_status draft_list_read(draft_list *list, const reins_options *options, reins_error *error) {
    given_settings given = {0};
    TRY(read_given(&given, options, error));
    *list = (draft_list){0};
    for (draft_type type = DRAFT_NONE + 1; type < DRAFT_TYPES; type++) {
        if (!given.is_listed[type]) {
            continue;
        }
        if (list->model.type != DRAFT_NONE) {
            return error_input(error, "spec_type takes only one of %s and %s",
                               types[list->model.type].name, types[type].name);
        }
        draft_config *config =
            type < DRAFT_MODEL ? &list->lookups[list->lookup_count++] : &list->model;
        TRY(make_config(config, type, given.values[type], error));
    }
    if (given.is_listed[DRAFT_AUTO] && list->model.type == DRAFT_NONE) {
        list->model = list->lookups[list->lookup_count - 1];
        list->model.n_max = MIN(list->model.n_max, HEAD_TOKENS);
    }
    return REINS_OK;
}

int32_t draft_list_longest(const draft_list *self) {
    int32_t longest = self->model.n_max;
    for (int32_t i = 0; i < self->lookup_count; i++) {
        longest = MAX(longest, self->lookups[i].n_max);
    }
    return longest;
}
