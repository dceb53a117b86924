#include "chat/template.h"

#include "chat/rust/jinja.h"
#include "core/error.h"
#include "core/slice.h"

struct chat_template {
    jinja *compiled;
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
    result->status =
        line > 0
            ? error_input(result->error, "%s:%d: %.*s", result->name, line, size, message.bytes)
            : error_input(result->error, "%s: %.*s", result->name, size, message.bytes);
}

reins_status template_compile(const char *name, slice source, chat_template **compiled,
                              reins_error *error) {
    size_t name_size = strlen(name) + 1;
    chat_template *self = malloc(sizeof *self + name_size);
    if (!self) {
        return error_memory(error);
    }
    memcpy(self->name, name, name_size);
    outcome result = {.name = name, .error = error};
    self->compiled = jinja_compile(source, &(jinja_reply){&result, take_text, take_fault});
    if (result.status != REINS_OK) {
        free(self);
        return result.status;
    }
    *compiled = self;
    return REINS_OK;
}

reins_status template_render(const chat_template *self, const json_t *context, buffer *out,
                             reins_error *error) {
    char *json = json_dumps(context, JSON_COMPACT);
    if (!json) {
        return error_memory(error);
    }
    outcome result = {.name = self->name, .out = out, .error = error};
    jinja_render(self->compiled, slice_of(json), &(jinja_reply){&result, take_text, take_fault});
    free(json);
    return result.status;
}

void template_free(chat_template *self) {
    if (self) {
        jinja_free(self->compiled);
        free(self);
    }
}
