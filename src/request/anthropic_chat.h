/* Chats in the JSON of Anthropic's Messages API. */
#ifndef REINS_REQUEST_ANTHROPIC_CHAT_H
#define REINS_REQUEST_ANTHROPIC_CHAT_H

#include "chat/chat_request.h"
#include "request/fields.h"

/* Reads system, messages, tools, tool_choice and output_config into `request`, which then borrows
 * from the JSON. `left_out` is told the type of each tool that only Anthropic can run or describe.
 */
reins_status anthropic_read_chat(chat_request *request, const json_t *body, field_sink left_out,
                                 void *user, reins_error *error);

#endif
