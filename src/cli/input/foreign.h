/* What `reins serve` makes of the flags, values and environment variables of llama-server and
 * ik_llama.cpp's server that the option table doesn't have. docs/reference/switching.md has the
 * rules. */
#ifndef REINS_FOREIGN_H
#define REINS_FOREIGN_H

#include "core/options.h"

typedef enum {
    FOREIGN_IGNORED, /* `detail` says why */
    FOREIGN_REFUSED, /* likewise */
    FOREIGN_MEANS,   /* `detail` is an option's name, with `=value` if the flag takes none */
    FOREIGN_EXPORTS, /* `detail` is an environment variable that gets the value */
} foreign_fate;

typedef enum {
    FOREIGN_SWITCH,
    FOREIGN_VALUE,
    FOREIGN_EITHER, /* a switch in one server, and takes a value in the other */
} foreign_form;

typedef struct {
    foreign_fate fate;
    foreign_form form;
    const char *detail;
} foreign_flag;

bool foreign_find(slice name, foreign_flag *found);

/* Reins's spelling of a value that llama-server spells in another way, or else `value`. */
const char *foreign_value(option_id id, const char *value);

/* The name of the flag, less its dashes, that an environment variable stands for. Empty if the
 * variable is none of llama-server's. */
slice foreign_variable(slice name);

#endif
