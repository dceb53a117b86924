/* From the user's words to the prompt's tokens. */
#ifndef REINS_PROMPT_H
#define REINS_PROMPT_H

#include "cli/command.h"
#include "engine/backend.h"

/* Checks the prompt's options, and fills `prompt` from -f or a pipe, unless -p has. */
reins_status prompt_read(invocation *call, reins_error *error);

/* Tokenises what turn_compose makes of the prompt, which may change options. */
reins_status prompt_tokenize(invocation *call, backend *model, token_list *tokens,
                             reins_error *error);

#endif
