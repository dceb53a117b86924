/* What drafting adds to a generated token, for each drafter and several kinds of history. */
#ifndef REINS_BENCH_DRAFT_COST_H
#define REINS_BENCH_DRAFT_COST_H

#include "cli/command.h"
#include "core/vocab.h"

/* Prints a row for each. `text` is the history, and then what is taken as generated. */
reins_status draft_cost_print(const invocation *call, const token_list *text, reins_error *error);

#endif
