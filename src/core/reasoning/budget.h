/* When a reasoning block has to close. */
#ifndef REINS_REASONING_BUDGET_H
#define REINS_REASONING_BUDGET_H

#include "core/array.h"

#include <stdint.h>

/* In tokens. */
typedef struct {
    int32_t limit; /* INT32_MAX for none */
    int32_t grace;
} reasoning_budget;

/* How much of a block's end decides. */
enum { BUDGET_TAIL_BYTES = 16 };

/* Whether to close now, given that `spent` has reached the limit. `tail` is the end of the block's
 * bytes, which are the start of the closing tag if `in_tag`. */
bool budget_is_due(reasoning_budget self, int32_t spent, slice tail, bool in_tag);

#endif
