/* Random rules over the world's few characters. */
#ifndef REINS_RANDOM_RULES_H
#define REINS_RANDOM_RULES_H

#include "support/testing.h"

enum { RANDOM_RULES_MAX = 5 };

/* Appends their text. Without `has_tags`, none is for the reasoning, and without
 * `has_loops` none is about loops. */
void random_rules(dice *from, bool has_tags, bool has_loops, buffer *out);

#endif
