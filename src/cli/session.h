/* What the commands share: finding and loading the model, and planning a request for it. */
#ifndef REINS_SESSION_H
#define REINS_SESSION_H

#include "cli/input/grammar_source.h"
#include "plan/plan.h"

/* Zeroed, it holds nothing. Close it even after a failure. */
typedef struct {
    backend *model;
    backend *draft_model; /* NULL without one */
    buffer model_path, projector_path;
    planner planner;
    plan plan;              /* the latest */
    grammar_source grammar; /* for the command to read, if it takes a grammar */
    bool is_for_chat;       /* set before opening, if the prompt cache is to last between turns */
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

/* Replaces the plan. The request's options and fields are those of `call`. */
reins_status session_plan(session *self, invocation *call, plan_request request,
                          reins_error *error);

/* Reports the likely mistakes of the plan's rules on standard error. */
void session_warn(const session *self, invocation *call);

/* Loads, plans the rules alone, and warns. */
reins_status session_open(session *self, invocation *call, bool vocab_only, reins_error *error);

void session_close(session *self);

#endif
