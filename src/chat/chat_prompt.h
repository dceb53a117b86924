/* From a chat request to the text of its prompt, and what is needed to read the reply. */
#ifndef REINS_CHAT_PROMPT_H
#define REINS_CHAT_PROMPT_H

#include "chat/reply_schema.h"
#include "chat/template_profile.h"
#include "chat/tools.h"

/* Zeroed, it holds nothing. Free it even after a failure. */
typedef struct {
    const template_profile *profile; /* of the template that wrote it */
    buffer text;
    offset_list cuts; /* in the text, that no token may span */
    toolset tools;
    const call_format *format; /* of tool calls; NULL unless the reply may have some */
    const reply_schema
        *schema;             /* of those calls; the plan sets it once their grammar is compiled */
    bool needs_answer;       /* if it stops, and has only reasoning, that is its answer */
    buffer opening, closing; /* the reasoning tags */
    bool splits_reasoning;   /* the reply gives its reasoning apart from the text */
    bool inlines_reasoning;  /* its text has the reasoning, with the tags */

    /* What the reply has so far. `prefill_call` is tool calls, or may be the start of their tag. */
    buffer prefill_reasoning, prefill_text, prefill_call;
    bool prefill_is_calling; /* it has the whole tag */
} chat_prompt;

/* Keeps nothing of `request`. It may change `options`, so compile the rules afterwards. A mistake
 * in the request is REINS_ERROR_INPUT, with a message that names the field. */
reins_status chat_prompt_render(chat_prompt *self, const template_profile *profile,
                                const chat_request *request, reins_options *options,
                                cancel_check cancel, reins_error *error);
void chat_prompt_free(chat_prompt *self);

/* How many of the text's last bytes are the reply so far, or -1 if the template has changed it. */
int32_t chat_prompt_prefill_bytes(const chat_prompt *self);

/* Moves that many of those last bytes from `prefill_text` to `prefill_call`. `tags` are the option
 * `tool_call_tokens`. Returns false if memory runs out. */
bool chat_prompt_split_call(chat_prompt *self, size_t bytes, const string_list *tags);

/* Whether the text starts with the tag of a call, for a prompt that has a `format`. */
bool chat_prompt_starts_call(const chat_prompt *self, slice text);

#endif
