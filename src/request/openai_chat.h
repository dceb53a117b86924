/* Chats in OpenAI's JSON, which presets and the output of `reins run` use as well as the server. */
#ifndef REINS_REQUEST_OPENAI_CHAT_H
#define REINS_REQUEST_OPENAI_CHAT_H

#include "chat/reply.h"

/* These add to `request`, which then borrows from the JSON. They check its form only. */

/* All of a request: its messages, and the fields below. */
reins_status openai_read_chat(chat_request *request, const json_t *body, reins_error *error);

/* One entry of `messages`. */
reins_status openai_read_message(chat_request *request, const json_t *given, reins_error *error);

/* tools, tool_choice, response_format, reasoning_effort, add_generation_prompt and
 * continue_final_message. */
reins_status openai_read_chat_fields(chat_request *request, const json_t *body, reins_error *error);

/* For the APIs that have these in common with it: a value like `response_format`, which messages
 * call `name`; and that `tools` is a list within the limit. Both take NULL. */
reins_status openai_read_format(chat_request *request, const json_t *format, const char *name,
                                reins_error *error);
reins_status openai_check_tool_list(const json_t *tools, reins_error *error);

/* Takes NULL, "none", "auto" or "required". Returns false for anything else. */
bool openai_read_tool_mode(chat_request *request, const json_t *mode);

/* These return a new value, or NULL if memory runs out. */
json_t *openai_message_json(const chat_message *message);
json_t *openai_delta_json(const reply_event *event);

/* A message's `tool_calls`; NULL also if it has none. */
json_t *openai_calls_json(const chat_message *message);

#endif
