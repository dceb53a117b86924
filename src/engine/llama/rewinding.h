/* Settles at load how a model will take tokens back, and tells the user what that costs. */
#ifndef REINS_LLAMA_REWINDING_H
#define REINS_LLAMA_REWINDING_H

#include "engine/llama/state.h"

/* Fills `truncation`, `checkpoints`, and the table's `can_rewind` and `free_depth`. The rest of
 * `state` must be ready to decode, with a context made from `params`. */
reins_status rewinding_prepare(backend_state *state, const struct llama_context_params *params,
                               int checkpoint_count, reins_error *error);

#endif
