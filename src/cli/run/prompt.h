/* From the user's words to the prompt's tokens. */
#ifndef REINS_PROMPT_H
#define REINS_PROMPT_H

#include "cli/command.h"
#include "engine/backend.h"

typedef enum {
    PROMPT_GIVEN,       /* by -p, -f or a pipe, and now the option `prompt` */
    PROMPT_OF_MESSAGES, /* the preset's `messages` */
    PROMPT_OF_PRESET,   /* its `prompt`, which is raw */
    PROMPT_TYPED,       /* in a chat on the terminal */
} prompt_source;

/* Finds the prompt. The first of the sources above that has one counts. */
reins_status prompt_read(invocation *call, prompt_source *source, reins_error *error);

/* Replaces `tokens`. */
reins_status prompt_tokenize(backend *model, slice text, token_list *tokens, reins_error *error);

/* For PROMPT_OF_PRESET, in any form that /completion takes for one prompt. */
reins_status prompt_tokenize_preset(const invocation *call, backend *model, token_list *tokens,
                                    reins_error *error);

/* For --verbose-prompt. */
reins_status prompt_show(slice text, const token_list *tokens, reins_error *error);

#endif
