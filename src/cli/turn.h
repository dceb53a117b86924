/* The prompt of `reins run` as one turn of a chat, and what --reasoning does to it. */
#ifndef REINS_TURN_H
#define REINS_TURN_H

#include "engine/backend.h"

/* Refuses options of the turn that are malformed or contradict each other. It needs no model. */
reins_status turn_check(const reins_options *options, reins_error *error);

/* Appends the prompt to `text`: in the chat template, or with `raw` as it is. The lack of a
 * template sets `raw`. Reasoning that the template can't switch off gets a `reasoning_budget` of 0.
 */
reins_status turn_compose(reins_options *options, const backend *model, buffer *text,
                          reins_error *error);

#endif
