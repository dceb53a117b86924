#include "request/message_builder.h"

#include "chat/fields.h"
#include "core/error.h"

reins_status chat_request_keep_json(chat_request *request, const json_t *value, size_t flags,
                                    slice *out, reins_error *error) {
    char *text = json_dumps(value, flags | JSON_ENCODE_ANY);
    *out = slice_of(text ? text : "");
    bool kept = text && chat_request_keep_text(request, out);
    free(text);
    return kept ? REINS_OK : error_memory(error);
}

reins_status message_builder_close(message_builder *self, reins_error *error) {
    chat_message message = self->open;
    if (!message.role.bytes) {
        return REINS_OK;
    }
    message.content = (slice){self->content.count > 0 ? self->content.at : "", self->content.count};
    message.reasoning =
        (slice){self->reasoning.count > 0 ? self->reasoning.at : NULL, self->reasoning.count};
    message.calls = self->calls.at;
    message.call_count = self->calls.count;
    self->open = (chat_message){0};
    self->content.count = self->reasoning.count = self->calls.count = 0;
    self->ends_in_text = false;
    return chat_request_add_copy(self->request, message) ? REINS_OK : error_memory(error);
}

reins_status message_builder_open(message_builder *self, slice role, reins_error *error) {
    role = text_is(role, "developer") ? slice_of("system") : role;
    if (text_is(role, "tool") || !text_is(self->open.role, role.bytes)) {
        TRY(message_builder_close(self, error));
        self->open.role = role;
    }
    return REINS_OK;
}

static reins_status join(buffer *to, bool needs_newline, slice text, reins_error *error) {
    return buffer_append(to, "\n", needs_newline) && buffer_append(to, text.bytes, text.size)
               ? REINS_OK
               : error_memory(error);
}

reins_status message_builder_add_text(message_builder *self, slice text, reins_error *error) {
    bool follows_text = self->ends_in_text;
    self->ends_in_text = true;
    return join(&self->content, follows_text, text, error);
}

reins_status message_builder_add_image(message_builder *self, slice data, reins_error *error) {
    self->ends_in_text = false;
    return images_add_inline(&self->request->images, data, &self->content, error);
}

reins_status message_builder_add_reasoning(message_builder *self, slice text, reins_error *error) {
    return join(&self->reasoning, self->reasoning.count > 0, text, error);
}

reins_status message_builder_add_call(message_builder *self, chat_call call,
                                      const json_t *arguments, reins_error *error) {
    call.arguments = string_of(arguments);
    if (arguments && !json_is_string(arguments)) {
        TRY(chat_request_keep_json(self->request, arguments, 0, &call.arguments, error));
    }
    return array_push(&self->calls, call) ? REINS_OK : error_memory(error);
}

void message_builder_free(message_builder *self) {
    array_free(&self->content);
    array_free(&self->reasoning);
    array_free(&self->calls);
}
