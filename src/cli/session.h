/* What the commands share: finding and loading the model, and compiling the rules for it. */
#ifndef REINS_SESSION_H
#define REINS_SESSION_H

#include "cli/command.h"
#include "engine/backend.h"

/* Zeroed, it holds nothing. It is to be closed whether or not opening worked. */
typedef struct {
    backend *model;
    backend *draft_model; /* NULL without one */
    buffer model_path;
    reins_rules *rules;
    bool is_for_chat; /* set before opening, where a prompt is to be kept for the next */
} session;

/* The one that REINS_MODEL names, else the one that set-up prepared, else NULL. */
const char *session_default_model(void);

/* Whether a model is named, or set-up has prepared one. */
bool session_has_model(const invocation *call);

/* Loads the model, whose own sampling defaults then fill the options that weren't given. */
reins_status session_open_model(session *self, invocation *call, bool vocab_only,
                                reins_error *error);

/* The same, with the draft model if there is one, and the reasoning tags of the chat template. */
reins_status session_load(session *self, invocation *call, bool vocab_only, reins_error *error);

/* Compiles the rules, and reports their likely mistakes on standard error. */
reins_status session_compile(session *self, invocation *call, reins_error *error);

/* Both of those. */
reins_status session_open(session *self, invocation *call, bool vocab_only, reins_error *error);

void session_close(session *self);

#endif
