/* A model's multimodal projector (mmproj) on libmtmd, which turns images into spans of media. */
#ifndef REINS_LLAMA_PROJECTOR_H
#define REINS_LLAMA_PROJECTOR_H

#include "engine/llama/state.h"

/* Loads the file, once the model is loaded, and fills the table's functions for media. Fails if
 * this libllama came without libmtmd. */
reins_status projector_open(backend_state *state, const char *path, const reins_options *options,
                            const struct llama_context_params *params, reins_error *error);

/* Also where none was opened. */
void projector_close(backend_state *state);

#endif
