/* Chats in the JSON of OpenAI's Responses API.
 *
 * Templates know only plain functions, so two other kinds of tool are shown as those. A tool in a
 * namespace is named NAMESPACE__NAME. A custom tool, which takes free text, has one parameter for
 * it. */
#ifndef REINS_REQUEST_RESPONSES_CHAT_H
#define REINS_REQUEST_RESPONSES_CHAT_H

#include "chat/chat_request.h"
#include "request/fields.h"

#define CUSTOM_TOOL_PARAMETER "input"

/* Zeroed, it holds nothing. Free it even after a failure. */
typedef struct {
    /* From the name that the model sees to how a call's item names the tool: an object with `type`,
     * `name`, and maybe `namespace`. */
    json_t *call_items;
    json_t *custom_parameters; /* the schema of every custom tool */
} responses_tools;

void responses_tools_free(responses_tools *self);

/* Reads instructions, input, tools, tool_choice, text and reasoning into `request`, which then
 * borrows from the JSON and from `tools`. `left_out` is told the type of each tool that only OpenAI
 * can run or describe. */
reins_status responses_read_chat(chat_request *request, responses_tools *tools, const json_t *body,
                                 field_sink left_out, void *user, reins_error *error);

#endif
