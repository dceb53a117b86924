/* A model's chat template and its abilities, which are found by rendering sample chats. */
#ifndef REINS_TEMPLATE_PROFILE_H
#define REINS_TEMPLATE_PROFILE_H

#include "chat/conversation.h"
#include "chat/quoting.h"
#include "core/reasoning/known.h"
#include "engine/backend.h"

typedef struct {
    bool system_role, string_content, typed_content, preserve_reasoning, reasoning_effort;
    bool tools, tool_calls, tool_results, parallel_tool_calls, object_arguments;
    bool several_systems;   /* it shows every system message, wherever it stands */
    bool repeated_users;    /* a user's message may follow another */
    bool user_after_result; /* or a tool's result */
    bool reasoning_parts;   /* it takes reasoning only as a part of the content */
    bool reasoned_preamble; /* a message with calls may have both text and reasoning */
    bool any_default;       /* a parameter's default needn't be a string */
    bool null_type;         /* and its type may be a list with "null" */
} template_abilities;

/* Immutable, and shared between threads. */
typedef struct template_profile {
    const backend *model;
    buffer source;
    chat_template *template;
    bool is_stand_in; /* the model has none, so it is ChatML */
    template_abilities can;
    buffer reply_header;        /* what starts the assistant's turn; empty if that isn't known */
    buffer user_header;         /* likewise, what ends that turn and starts the user's */
    const known_markup *markup; /* the format of its tool calls; NULL if it writes unknown ones */
    quotable_tokens controls;
    struct template_profile *for_tools; /* of the model's other template, or NULL */
} template_profile;

/* Uses the option `chat_template`, else the model's own, else ChatML. `model` must outlive it. */
reins_status template_profile_new(const reins_options *options, const backend *model,
                                  template_profile **made, reins_error *error);
void template_profile_free(template_profile *self);

slice template_profile_source(const template_profile *self);

/* A new object, as `chat_template_caps` in llama-server's /props. NULL if memory runs out. */
json_t *template_profile_abilities(const template_profile *self);

#endif
