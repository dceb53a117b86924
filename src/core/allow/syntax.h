/* Reads one rule of an allowlist: [LOW..HIGH][,SCRIPT][:BIAS]. */
#ifndef REINS_ALLOW_SYNTAX_H
#define REINS_ALLOW_SYNTAX_H

#include "core/allow/range.h"
#include "reins.h"

typedef struct {
    code_range range;
    slice script; /* within the rule's text; empty for any script. `ascii` becomes a range */
    float bias;   /* -INFINITY forbids */
} allow_syntax;

/* The error gives the fault alone. Whether the script exists is not checked here. */
reins_status allow_syntax_read(allow_syntax *self, slice text, reins_error *error);

#endif
