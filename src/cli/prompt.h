/* From the user's words to the prompt's tokens. */
#ifndef REINS_PROMPT_H
#define REINS_PROMPT_H

#include "cli/command.h"
#include "engine/backend.h"

/* Fills the option `prompt` from -f or a pipe, unless -p has. */
reins_status prompt_read(invocation *call, reins_error *error);

/* Wraps the prompt in the model's chat template, unless `raw` is set, and tokenises it. A model
 * without a template sets `raw`. */
reins_status prompt_tokenize(invocation *call, backend *model, token_list *tokens,
                             reins_error *error);

#endif
