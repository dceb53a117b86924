/* `reins run` with no prompt: a conversation on the terminal. */
#ifndef REINS_CHAT_H
#define REINS_CHAT_H

#include "cli/run/answer.h"
#include "cli/run/image_files.h"

/* Answers messages until the user leaves. `request` has the system messages and the tools, and
 * gains each turn. `writer` is not yet prepared. */
reins_status chat_on_terminal(answerer *writer, chat_request *request, image_files *images,
                              reins_error *error);

#endif
