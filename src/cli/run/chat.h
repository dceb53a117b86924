/* `reins run` with no prompt: a conversation on the terminal. */
#ifndef REINS_CHAT_H
#define REINS_CHAT_H

#include "cli/run/answer.h"
#include "cli/run/turn.h"

/* Answers messages until the user leaves. `talk` has begun, and `writer` is not yet prepared. */
reins_status chat_hold(answerer *writer, turn *talk, reins_error *error);

#endif
