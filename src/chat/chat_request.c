#include "chat/chat_request.h"

#include <string.h>

void *chat_request_keep(chat_request *self, const void *bytes, size_t size) {
    char *copy = array_room(&self->kept, 1) ? calloc(size + 1, 1) : NULL;
    if (!copy) {
        return NULL;
    }
    self->kept.at[self->kept.count++] = copy;
    return bytes ? memcpy(copy, bytes, size) : copy;
}

bool chat_request_keep_text(chat_request *self, slice *text) {
    return !text->bytes || (text->bytes = chat_request_keep(self, text->bytes, text->size));
}

bool chat_request_add_copy(chat_request *self, chat_message message) {
    chat_call *calls = chat_request_keep(self, message.calls, message.call_count * sizeof *calls);
    bool kept = calls != NULL;
    for (size_t i = 0; kept && i < message.call_count; i++) {
        kept = chat_request_keep_text(self, &calls[i].id) &&
               chat_request_keep_text(self, &calls[i].name) &&
               chat_request_keep_text(self, &calls[i].arguments);
    }
    message.calls = calls;
    slice *texts[] = {&message.role, &message.content, &message.reasoning, &message.call_id,
                      &message.name};
    for (size_t i = 0; kept && i < COUNT_OF(texts); i++) {
        kept = chat_request_keep_text(self, texts[i]);
    }
    return kept && array_push(&self->messages, message);
}

void chat_request_free(chat_request *self) {
    for (size_t i = 0; i < self->kept.count; i++) {
        free(self->kept.at[i]);
    }
    array_free(&self->kept);
    array_free(&self->messages);
    array_free(&self->images.all);
    array_free(&self->tools);
    array_free(&self->allowed_tools);
}
