/* The rows of options.def, and finding one by any of its spellings. */
#include "core/names.h"
#include "core/options.h"
#include "core/slice.h"

#include <math.h>

#define INT_LIMIT 2147483647.0
#define SEED_LIMIT 9007199254740991.0 /* the largest that JSON carries exactly */

const option_row option_table[OPTION_COUNT] = {
#define GROUP(id, title, commands)
#define OPTION(name, aliases, type, fallback, lowest, highest, traits, value, help)                \
    {#name, aliases, OPTION_##type, traits, fallback, lowest, highest, value, help},
#include "core/options.def"
};

/* Numbers the options again with a marker before each group. A marker takes the number of the
 * option after it, so FIRST_x is the id of group x's first option. */
enum { // NOLINT(cert-int09-c,readability-enum-initial-value): the markers must have values
#define GROUP(id, title, commands) FIRST_##id, BEFORE_##id = FIRST_##id - 1,
#define OPTION(name, ...) COUNTED_##name,
#include "core/options.def"
};

enum {
    RUN = COMMAND_RUN,
    CHECK = COMMAND_CHECK,
    EXPLAIN = COMMAND_EXPLAIN,
    BENCH = COMMAND_BENCH,
    SERVE = COMMAND_SERVE,
    PHRASES = COMMAND_PHRASES,
    REQUEST = IN_REQUESTS,
};

const option_group option_groups[] = {
#define GROUP(id, title, commands) {title, commands, (option_id)FIRST_##id},
#define OPTION(...)
#include "core/options.def"
    {NULL, 0, OPTION_COUNT},
};

const option_group *option_group_of(option_id id) {
    const option_group *group = option_groups;
    while (group[1].first <= id) {
        group++;
    }
    return group;
}

bool option_next_spelling(option_id id, option_spelling *spelling) {
    if (!spelling->text.bytes) {
        spelling->text = slice_of(option_table[id].name);
        spelling->rest = slice_of(option_table[id].aliases);
        return true;
    }
    if (!slice_split(&spelling->rest, " ", &spelling->text)) {
        return false;
    }
    spelling->negates = slice_starts_with(spelling->text, "!");
    spelling->text = slice_from(spelling->text, spelling->negates);
    spelling->is_flag = slice_starts_with(spelling->text, "-");
    return true;
}

option_id option_find(slice text, bool *negates) {
    slice name = slice_starts_with(text, "--") ? slice_from(text, 2) : text;
    /* A list is set by name for each entry, and splitting every row's aliases takes far longer. */
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (slice_is_name(name, slice_of(option_table[id].name))) {
            *negates = false;
            return id;
        }
    }
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        for (option_spelling spelling = {0}; option_next_spelling(id, &spelling);) {
            /* llama.cpp's short flags differ by letter case, as -c and -C do. */
            bool found = spelling.is_flag ? text.size == spelling.text.size &&
                                                !memcmp(text.bytes, spelling.text.bytes, text.size)
                                          : slice_is_name(name, spelling.text);
            if (found) {
                *negates = spelling.negates;
                return id;
            }
        }
    }
    return OPTION_NONE;
}

/* If the text has several words, and each starts one of the name's, in order, as ban-file does for
 * banned_string_file: 1, plus 1 for each word that it leaves out. Else SIZE_MAX. */
static size_t distance_by_words(slice text, slice name) {
    size_t matched = 0;
    size_t left_out = 0;
    slice word;
    bool has_word = slice_split(&text, "-_", &word);
    for (slice whole; slice_split(&name, "_", &whole);) {
        if (has_word && word.size > 0 &&
            slice_is_name(word, (slice){whole.bytes, MIN(whole.size, word.size)})) {
            matched++;
            has_word = slice_split(&text, "-_", &word);
        } else {
            left_out++;
        }
    }
    return !has_word && matched > 1 ? 1 + left_out : SIZE_MAX;
}

static const char *suggest(slice text, option_id limit, unsigned commands) {
    const char *nearest = NULL;
    size_t best = name_slips_max(text) + 1;
    for (option_id id = 0; id < limit; id++) {
        for (option_spelling spelling = {0};
             (option_group_of(id)->commands & commands) && option_next_spelling(id, &spelling);) {
            if (spelling.is_flag) {
                continue;
            }
            size_t by_letters = name_distance(text, spelling.text);
            size_t by_words = distance_by_words(text, spelling.text);
            size_t edits = MIN(by_letters, by_words);
            if (edits < best) {
                best = edits;
                nearest = option_table[id].name;
            }
        }
    }
    return nearest;
}

const char *option_suggest(slice text, option_id limit) {
    return suggest(text, limit, ~0U);
}

const char *option_suggest_for(slice text, unsigned commands) {
    return suggest(text, OPTION_COUNT, commands);
}

double option_clamp(option_id id, double value) {
    const option_row *row = &option_table[id];
    return fmin(fmax(row->type == OPTION_REAL ? value : round(value), row->lowest), row->highest);
}

slice option_choice(option_id id, int index) {
    slice rest = slice_of(option_table[id].value);
    for (slice choice; slice_split(&rest, "|", &choice);) {
        if (index-- == 0) {
            return choice;
        }
    }
    return rest;
}

void reins_options_list(reins_option_sink sink, void *user) {
    for (option_id id = 0; id < LIBRARY_OPTION_COUNT; id++) {
        uint32_t traits =
            (option_table[id].type == OPTION_LIST ? REINS_OPTION_LIST : 0U) |
            (option_group_of(id) == option_group_of(OPT_script) ? REINS_OPTION_RULE : 0U);
        for (option_spelling spelling = {0}; option_next_spelling(id, &spelling);) {
            if (!spelling.is_flag) {
                sink(user, spelling.text.bytes, spelling.text.size, option_table[id].name, traits);
            }
        }
    }
}
