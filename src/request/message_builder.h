/* Puts a chat's messages together from parts, for the APIs that send them in pieces. */
#ifndef REINS_REQUEST_MESSAGE_BUILDER_H
#define REINS_REQUEST_MESSAGE_BUILDER_H

#include "chat/chat_request.h"

/* Set `request` and zero the rest. Free it even after a failure. */
typedef struct {
    chat_request *request;
    chat_message open; /* has no role while there is none. Its `call_id` and `name` may be set */
    buffer content, reasoning;
    bool ends_in_text;
    ARRAY(chat_call) calls;
} message_builder;

/* Starts a message, or goes on with the open one if that has the same role: many templates refuse
 * two in a row. Each result of a tool is a message of its own. */
reins_status message_builder_open(message_builder *self, slice role, reins_error *error);

/* Adds the open message, if there is one, to the request. */
reins_status message_builder_close(message_builder *self, reins_error *error);

/* Texts are joined by newlines, and nothing comes between a text and an image. */
reins_status message_builder_add_text(message_builder *self, slice text, reins_error *error);
reins_status message_builder_add_image(message_builder *self, slice data, reins_error *error);
reins_status message_builder_add_reasoning(message_builder *self, slice text, reins_error *error);

/* `arguments` are an object, the text of one, or NULL. The request borrows `call`'s texts. */
reins_status message_builder_add_call(message_builder *self, chat_call call,
                                      const json_t *arguments, reins_error *error);

void message_builder_free(message_builder *self);

/* Points `out` at the value as text, which the request keeps. `flags` are jansson's. */
reins_status chat_request_keep_json(chat_request *request, const json_t *value, size_t flags,
                                    slice *out, reins_error *error);

#endif
