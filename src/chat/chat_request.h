/* A chat request, in no API's form. Each API parses its own JSON into this.
 *
 * It borrows its texts and JSON values, except for those that it was asked to keep. Texts are
 * UTF-8, and an optional one is absent if its `bytes` are NULL.
 *
 * Templates may read members that Reins knows nothing of, and may print whole objects. So each part
 * has `passed`: NULL, or an object whose members reach the template in their order. The typed
 * members are written over it. */
#ifndef REINS_CHAT_REQUEST_H
#define REINS_CHAT_REQUEST_H

#include "chat/images.h"

#include <jansson.h>

typedef struct {
    slice id; /* optional */
    slice name;
    slice arguments; /* the text of a JSON object; blank for none */
    const json_t *passed;
} chat_call;

typedef struct {
    slice role;      /* system, user, assistant, tool, or any other that the template knows */
    slice content;   /* with the marks of its images */
    slice reasoning; /* optional */
    const chat_call *calls;
    size_t call_count;
    slice call_id, name; /* both optional: in a tool's result, the call and the tool */
    const json_t *passed;
} chat_message;

typedef struct {
    slice name;
    slice description;        /* optional */
    const json_t *parameters; /* a JSON schema, or NULL for none */
    bool strict;              /* refuse a schema that can't be enforced in full */
    const json_t *passed;
} chat_tool;

enum { TOOLS_MAX = 1024 };

typedef enum { CHOICE_AUTO, CHOICE_NONE, CHOICE_REQUIRED, CHOICE_NAMED } tool_choice;

typedef enum { SWITCH_UNSET, SWITCH_OFF, SWITCH_ON } chat_switch;

/* The part of a last message that is continued. The first is the content, unless that is empty. */
typedef enum { CONTINUE_EITHER, CONTINUE_CONTENT, CONTINUE_REASONING } continued_part;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(chat_message) messages;
    image_list images;
    ARRAY(chat_tool) tools;
    tool_choice choice;
    ARRAY(slice) allowed_tools; /* names; empty allows all. CHOICE_NAMED has one */
    slice response_schema;      /* the text of the answer's JSON schema; empty for free text */
    slice reasoning_effort;     /* optional; "none" turns reasoning off */
    chat_switch opens_reply;    /* the assistant's next turn is opened, unless this is off */
    chat_switch prefills;       /* the last message is continued; unset, `prefill_assistant` says */
    continued_part continues;

    ARRAY(void *) kept;
} chat_request;

/* A copy of `bytes`, or zeros if that is NULL, which lasts as long as the request. Returns NULL if
 * memory runs out. */
void *chat_request_keep(chat_request *self, const void *bytes, size_t size);

/* Points an optional text at such a copy. Returns false if memory runs out. */
bool chat_request_keep_text(chat_request *self, slice *text);

/* Appends a message and keeps all its texts. Returns false if memory runs out. */
bool chat_request_add_copy(chat_request *self, chat_message message);

void chat_request_free(chat_request *self);

#endif
