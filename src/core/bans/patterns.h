/* Banned patterns, compiled by PCRE2. */
#ifndef REINS_BAN_PATTERNS_H
#define REINS_BAN_PATTERNS_H

#include "core/options.h"

#include <pcre2.h>

/* Each pattern costs a search for each token. */
enum { PATTERNS_MAX = 10000 };

typedef struct {
    ARRAY(pcre2_code *) codes;
    string_list sources;
} ban_patterns;

/* Compiles into a zeroed struct, which is to be freed either way. */
reins_status ban_patterns_compile(ban_patterns *self, const reins_options *options,
                                  reins_error *error);
void ban_patterns_free(ban_patterns *self);

/* Fails as compiling would on this one pattern. */
reins_status ban_pattern_check(slice pattern, reins_error *error);

#endif
