/* Where in each prompt the reply so far begins. */
#ifndef REINS_PLAN_PREFILL_H
#define REINS_PLAN_PREFILL_H

#include "plan/plan.h"

/* Adds a prompt's entry to `prefill_bytes`, for a plan that has its rules and grammar. A prefill
 * that the request states must fit the grammar. One that is guessed from a raw prompt is dropped if
 * not. */
reins_status plan_prefill(plan *made, const reins_options *options, const token_list *prompt,
                          reins_error *error);

#endif
