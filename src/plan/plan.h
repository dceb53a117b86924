/* From a request to what a generation needs: its prompts, rules, grammar and options. `run`,
 * `serve`, `check` and `explain` all come through here, so they accept the same requests. */
#ifndef REINS_PLAN_H
#define REINS_PLAN_H

#include "chat/chat_prompt.h"
#include "core/options.h"
#include "plan/compiled.h"
#include "plan/infill.h"

/* What the requests to one model share. Once it is set up, any thread may plan with it. Zeroed, it
 * holds nothing. */
typedef struct {
    backend *model;
    template_profile *profile; /* NULL until the template is loaded */

    /* A server limits prompts and words its errors for clients. Outside one, all requests must have
     * the same bans. */
    bool is_served;
    compiler compiler;
} planner;

/* `model` must outlive it. Free it even after a failure. */
reins_status planner_init(planner *self, backend *model, bool is_served, reins_error *error);

/* Needed before a chat is planned. Raw prompts can do without, so a broken template needn't stop
 * them. */
reins_status planner_load_template(planner *self, const reins_options *options, reins_error *error);

void planner_free(planner *self);

/* Work that a caller has no use for. */
enum {
    SKIP_TOKENS = 1 << 0,  /* a chat is rendered, but no prompt is tokenised */
    SKIP_RULES = 1 << 1,   /* the settings aren't checked, and the rules aren't compiled */
    SKIP_GRAMMAR = 1 << 2, /* it is chosen, but not compiled */
    SKIP_CONTEXT = 1 << 3, /* the prompt is only counted, so it needn't fit */
};

/* A plan keeps nothing of this that it uses later. All but `options` may be left zero. */
typedef struct {
    reins_options *options; /* with the request's fields applied; planning may change them */
    const json_t *fields;   /* those fields, which tell its own grammar from a default one */

    /* At most one of these four. */
    const chat_request *chat;
    const json_t *prompt; /* in any form that prompts_add_json takes */
    slice text;           /* any bytes; absent if they are NULL */
    const infill_request *infill;

    size_t prompts_max;       /* that `prompt` may hold */
    const json_t *lead;       /* a text or token ids, to come before `chat` or `text` */
    const image_list *images; /* whose marks are in `text` or `lead` */
    size_t length_max; /* if not 0, `chat` loses turns or `text` its start, to be no longer */
    unsigned skips;
    cancel_check cancel;
} plan_request;

typedef struct {
    constraint_kind kind;
    buffer source;
    const char *field; /* grammar, json_schema, response_format or tools; NULL for no grammar */
    bool is_option;    /* it is one of the first two */
} grammar_choice;

typedef enum {
    STEP_PROMPT,
    STEP_SETTINGS,
    STEP_RULES,
    STEP_GRAMMAR,
    STEP_PREFILL,
    STEP_DONE
} plan_step;

/* Zeroed, it holds nothing. */
typedef struct {
    planner *planner;
    plan_step step; /* the one that failed, or STEP_DONE */
    bool is_chat;
    chat_prompt chat;
    prompt_list prompts;
    ARRAY(int32_t) prefill_bytes; /* that option, for each prompt */
    grammar_choice choice;
    compiled_rules compiled; /* the rules and the grammar */
    bool lacks_headers;      /* the bans on reuse are on, and can't tell a prompt's turns apart */
} plan;

#define PLAN_LACKS_HEADERS                                                                         \
    "warning: a prompt doesn't start the assistant's turns as the chat template does, so the "     \
    "bans on reuse find no replies in it; set reply_header and user_header"

/* Overwrites `self`, which is to be freed even after a failure, and before the planner. An error in
 * a script or a grammar has its line and column. For a server its message also starts with the
 * field and the place, as in "script:2:7: "; the program names the file or the flag itself. */
reins_status plan_make(plan *self, planner *with, const plan_request *request, reins_error *error);

/* Leaves it zeroed. */
void plan_free(plan *self);

#endif
