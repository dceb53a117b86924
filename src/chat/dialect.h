/* A model's chat template, and what trying it out shows that it can carry. */
#ifndef REINS_DIALECT_H
#define REINS_DIALECT_H

#include "chat/conversation.h"
#include "core/reasoning/known.h"
#include "engine/backend.h"

typedef struct {
    bool system_role, string_content, typed_content, preserve_reasoning;
    bool tools, tool_calls, tool_results, parallel_tool_calls, object_arguments;
} template_abilities;

/* Immutable, and shared between threads. */
typedef struct dialect {
    const backend *model;
    buffer source;
    chat_template *template; /* NULL if there is none */
    template_abilities can;
    const known_markup *markup; /* the row whose calls the template writes, or NULL */
} dialect;

/* The option `chat_template`, else the model's own, which it may lack. `model` must outlive it. */
reins_status dialect_new(const reins_options *options, const backend *model, dialect **made,
                         reins_error *error);
void dialect_free(dialect *self);

/* Empty if there is no template. */
slice dialect_source(const dialect *self);

/* A new object, as `chat_template_caps` in llama-server's /props. NULL if memory runs out. */
json_t *dialect_abilities(const dialect *self);

#endif
