/* From messages to a prompt, as `apply_chat_template` of `transformers` makes it. */
#ifndef REINS_CONVERSATION_H
#define REINS_CONVERSATION_H

#include "chat/template.h"

typedef enum {
    ENDING_REPLY,     /* the assistant's next turn is opened */
    ENDING_PREFILL,   /* the last message is left open, for the model to go on with */
    ENDING_REASONING, /* likewise, but it is its reasoning that goes on */
    ENDING_CLOSED,    /* nothing follows the last message */
} conversation_ending;

/* Borrowed, and never changed. All but `messages` may be left zero. */
typedef struct {
    json_t *messages;  /* an array of objects, as messages.h makes them */
    json_t *tools;     /* an array of schemas */
    json_t *variables; /* an object of more variables, which may replace any but `messages` */
    slice bos, eos;    /* how the model spells these tokens */
    conversation_ending ending;
    bool reasoning_parts; /* reasoning goes into the content, as a part of the type "thinking" */
    cancel_check cancel;
} conversation;

/* A message's reasoning, under any of the three names that clients and templates use; or NULL. */
json_t *conversation_reasoning_of(const json_t *message);

/* Appends the prompt to `out`. */
reins_status conversation_render(const conversation *self, const chat_template *template,
                                 buffer *out, reins_error *error);

#endif
