/* One generation of `reins run`, from a prompt's tokens to the text on the screen. */
#ifndef REINS_ANSWER_H
#define REINS_ANSWER_H

#include "cli/input/grammar_choice.h"
#include "cli/session.h"
#include "engine/engine.h"

/* What lasts from one answer to the next. */
typedef struct {
    invocation *call;
    session loaded;
    grammar_choice grammar;
    engine engine;
    const volatile sig_atomic_t *stop; /* ends the answer once it is nonzero; may be NULL */
} answerer;

/* Compiles the rules and the grammar, once the model is loaded. `chat` is NULL for a raw prompt. */
reins_status answerer_prepare(answerer *self, const exchange *chat, reins_error *error);

/* Generates and prints. With a `chat`, the text is read as the server reads a reply; without, it
 * is left as it is. Unless `message` is NULL, it gets what was written in OpenAI's shape, even
 * after a failure, provided that generation began. */
reins_status answerer_write(answerer *self, const token_list *prompt, const exchange *chat,
                            json_t **message, reins_error *error);

void answerer_free(answerer *self);

#endif
