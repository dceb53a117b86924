/* The option table (options.def) and a set of values for it. */
#ifndef REINS_OPTIONS_H
#define REINS_OPTIONS_H

#include "core/array.h"
#include "reins.h"

typedef enum {
#define GROUP(id, title, commands)
#define OPTION(name, ...) OPT_##name,
#include "core/options.def"
    OPTION_COUNT,
} option_id;

#define OPTION_NONE OPTION_COUNT
/* The sampler settings, which a script may change, come first. */
#define SETTING_COUNT OPT_max_tokens
/* Then the rest of what libreins reads. Later options belong to the program around it. */
#define LIBRARY_OPTION_COUNT OPT_banned_string_file

typedef enum {
    OPTION_SWITCH,
    OPTION_INTEGER,
    OPTION_REAL,
    OPTION_CHOICE,
    OPTION_TEXT,
    OPTION_LIST,
} option_type;

enum {
    SCRIPTABLE = 1 << 0,
    NEGATIVE_IS_ZERO = 1 << 1, /* other engines spell "off" as -1 */
    FLAG_READS_FILE = 1 << 2,
    FLAG_TAKES_ESCAPES = 1 << 3,
    DEFAULT_VARIES = 1 << 4, /* with another option, so the table's is not used */
    HOLDS_LINES = 1 << 5,    /* a value is a text of lines, which JSON may give as an array */
};

enum {
    COMMAND_RUN = 1 << 0,
    COMMAND_CHECK = 1 << 1,
    COMMAND_EXPLAIN = 1 << 2,
    COMMAND_BENCH = 1 << 3,
    COMMAND_SERVE = 1 << 4,
    COMMAND_PHRASES = 1 << 5,
    IN_REQUESTS = 1 << 6,
};

typedef struct {
    const char *name;
    const char *aliases;
    option_type type;
    unsigned traits;
    double fallback; /* the default */
    double lowest, highest;
    const char *value;
    const char *help;
} option_row;

typedef struct {
    const char *title;
    unsigned commands;
    option_id first; /* the group runs up to the next one's first */
} option_group;

extern const option_row option_table[OPTION_COUNT];

/* Ends with a group without a title, whose `first` is OPTION_COUNT. */
extern const option_group option_groups[];

const option_group *option_group_of(option_id id);

/* Steps through an option's name and aliases. Start from a zeroed struct. */
typedef struct {
    slice text;   /* without the `!` */
    bool is_flag; /* a flag as it stands, not a name */
    bool negates;
    slice rest;
} option_spelling;

bool option_next_spelling(option_id id, option_spelling *spelling);

/* Finds an option by a name, or by a flag with its dashes. Returns OPTION_NONE if there is none. */
option_id option_find(slice text, bool *negates);

/* The name of an option below `limit` that `text` is likely a slip for, or NULL. */
const char *option_suggest(slice text, option_id limit);

/* Likewise, of those that any of the `commands` takes. */
const char *option_suggest_for(slice text, unsigned commands);

/* Rounds `value` if the option is an integer, and brings it into the option's range. */
double option_clamp(option_id id, double value);

/* Reads a value of an INTEGER or a REAL, which must be in its range. */
reins_status option_read_number(const option_row *row, slice text, double *value,
                                reins_error *error);

/* Likewise of any option but a TEXT or a LIST. */
reins_status option_read_value(option_id id, slice text, double *value, reins_error *error);

/* The name of a CHOICE's `index`th choice; empty past the last. */
slice option_choice(option_id id, int index);

struct reins_options {
    double number[OPTION_COUNT];     /* SWITCH, INTEGER, REAL, and the index of a CHOICE */
    string_list texts[OPTION_COUNT]; /* TEXT (at most one) and LIST */
    bool given[OPTION_COUNT];
    ARRAY(size_t) rules_before_keyword; /* how allowlist keywords and rules were interleaved */
};

/* As reins_options_set, for any option of the table. */
reins_status options_set(reins_options *options, option_id id, slice value, reins_error *error);

/* Fails as reins_generation_new would on settings that contradict each other. */
reins_status options_check_settings(const reins_options *options, reins_error *error);

/* Back to its default. */
void options_unset(reins_options *options, option_id id);

/* NULL if memory runs out. */
reins_options *options_copy(const reins_options *options);

/* A TEXT as a C string, or NULL if it wasn't given. */
const char *options_text(const reins_options *options, option_id id);

/* A TEXT, empty if it wasn't given. */
slice options_slice(const reins_options *options, option_id id);

/* Whether a CHOICE stands at the choice with this name. */
bool options_chose(const reins_options *options, option_id id, const char *choice);

static inline int32_t options_int(const reins_options *options, option_id id) {
    return (int32_t)options->number[id];
}

static inline bool options_on(const reins_options *options, option_id id) {
    return options->number[id] != 0;
}

#endif
