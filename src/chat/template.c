#include "chat/template.h"

#include "chat/fields.h"
#include "chat/rust/exports.h"
#include "core/error.h"
#include "core/slice.h"

struct chat_template {
    jinja *compiled;
    chat_formatter format; /* in its place */
    char name[];
};

typedef struct {
    const char *name;
    buffer *out;
    reins_error *error;
    reins_status status;
} outcome;

static void take_text(void *user, slice text) {
    outcome *result = user;
    if (!buffer_append(result->out, text.bytes, text.size)) {
        result->status = error_memory(result->error);
    }
}

static void take_fault(void *user, int32_t line, slice message) {
    outcome *result = user;
    int size = (int)MIN(message.size, sizeof result->error->message);
    if (line == FAULT_IS_OURS) {
        result->status = error_set(result->error, REINS_ERROR_MEMORY, "%s: %.*s", result->name,
                                   size, message.bytes);
        return;
    }
    result->status =
        line > 0
            ? error_input(result->error, "%s:%d: %.*s", result->name, line, size, message.bytes)
            : error_input(result->error, "%s: %.*s", result->name, size, message.bytes);
}

/* NULL if memory runs out. */
static chat_template *new_template(const char *name) {
    size_t name_size = strlen(name) + 1;
    chat_template *self = calloc(1, sizeof *self + name_size);
    if (self) {
        memcpy(self->name, name, name_size);
    }
    return self;
}

reins_status template_of_format(const char *name, chat_formatter format, chat_template **made,
                                reins_error *error) {
    buffer trial = {0};
    reins_status status = format(name, &(chat_turn){"user", "Hello."}, 1, true, &trial, error);
    array_free(&trial);
    TRY(status);
    if (!(*made = new_template(name))) {
        return error_memory(error);
    }
    (*made)->format = format;
    return REINS_OK;
}

reins_status template_compile(const char *name, slice source, chat_template **compiled,
                              reins_error *error) {
    chat_template *self = new_template(name);
    if (!self) {
        return error_memory(error);
    }
    outcome result = {.name = name, .error = error};
    self->compiled = jinja_compile(source, &(rust_reply){&result, take_text, take_fault});
    if (result.status != REINS_OK) {
        free(self);
        return result.status;
    }
    *compiled = self;
    return REINS_OK;
}

static reins_status render_format(const chat_template *self, const json_t *context, buffer *out,
                                  reins_error *error) {
    const json_t *messages = member_of(context, "messages");
    size_t count = json_array_size(messages);
    chat_turn *turns = calloc(count + 1, sizeof *turns);
    reins_status status = turns ? REINS_OK : error_memory(error);
    for (size_t i = 0; status == REINS_OK && i < count; i++) {
        const json_t *message = json_array_get(messages, i);
        slice content = string_of(member_of(message, "content"));
        turns[i] = (chat_turn){string_of(member_of(message, "role")).bytes, content.bytes};
        if (strlen(content.bytes) < content.size) {
            status = error_input(error, "%s can't take a NUL byte in a message", self->name);
        }
    }
    if (status == REINS_OK) {
        bool opens_reply = json_is_true(member_of(context, "add_generation_prompt"));
        status = self->format(self->name, turns, count, opens_reply, out, error);
    }
    free(turns);
    return status;
}

reins_status template_render(const chat_template *self, const json_t *context, cancel_check cancel,
                             buffer *out, reins_error *error) {
    if (self->format) {
        return render_format(self, context, out, error);
    }
    char *json = json_dumps(context, JSON_COMPACT);
    if (!json) {
        return error_memory(error);
    }
    outcome result = {.name = self->name, .out = out, .error = error};
    jinja_render(self->compiled, slice_of(json), cancel,
                 &(rust_reply){&result, take_text, take_fault});
    free(json);
    return result.status;
}

void template_free(chat_template *self) {
    if (self) {
        jinja_free(self->compiled);
        free(self);
    }
}
