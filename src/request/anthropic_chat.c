#include "request/anthropic_chat.h"

#include "chat/fields.h"
#include "core/error.h"
#include "request/message_builder.h"
#include "request/openai_chat.h"

#include <stdio.h>

typedef struct {
    message_builder to;
    char place[64]; /* of the block that is being read, for messages */
    reins_error *error;
} reader;

static bool is_of_type(const json_t *block, const char *type) {
    return string_is(member_of(block, "type"), type);
}

static reins_status require_string(const reader *self, const json_t *block, const char *key) {
    return json_is_string(member_of(block, key))
               ? REINS_OK
               : error_input(self->error, "%s needs a string \"%s\"", self->place, key);
}

static reins_status add_text_of(reader *self, const json_t *block, const char *key) {
    TRY(require_string(self, block, key));
    return message_builder_add_text(&self->to, string_of(member_of(block, key)), self->error);
}

/* A block that any message, and a tool's result, can have. */
static reins_status add_content(reader *self, const json_t *block) {
    const json_t *source = member_of(block, "source");
    if (is_of_type(block, "text")) {
        return add_text_of(self, block, "text");
    }
    if (is_of_type(block, "tool_reference")) {
        return add_text_of(self, block, "tool_name");
    }
    if (is_of_type(block, "document") && is_of_type(source, "text")) {
        return add_text_of(self, source, "data");
    }
    if (is_of_type(block, "image")) {
        const char *key = is_of_type(source, "url") ? "url" : "data";
        TRY(require_string(self, source, key));
        return message_builder_add_image(&self->to, string_of(member_of(source, key)), self->error);
    }
    TRY(require_string(self, block, "type"));
    return error_input(self->error,
                       "%s is of type \"%.80s\"; Reins reads text, images, documents of plain "
                       "text, thinking, tool_use and tool_result",
                       self->place, json_string_value(member_of(block, "type")));
}

static reins_status check_content(const reader *self, const json_t *content) {
    return json_is_string(content) || json_is_array(content)
               ? REINS_OK
               : error_input(self->error, "%s must be a string or a list of blocks", self->place);
}

static reins_status add_result(reader *self, const json_t *block) {
    const json_t *content = member_of(block, "content");
    TRY(require_string(self, block, "tool_use_id"));
    TRY(content ? check_content(self, content) : REINS_OK);
    TRY(message_builder_open(&self->to, slice_of("tool"), self->error));
    self->to.open.call_id = string_of(member_of(block, "tool_use_id"));
    for (size_t i = 0; i < json_array_size(content); i++) {
        TRY(add_content(self, json_array_get(content, i)));
    }
    return json_is_string(content) ? add_text_of(self, block, "content") : REINS_OK;
}

static reins_status add_block(reader *self, const json_t *block) {
    if (is_of_type(block, "thinking")) {
        TRY(require_string(self, block, "thinking"));
        return message_builder_add_reasoning(&self->to, string_of(member_of(block, "thinking")),
                                             self->error);
    }
    if (is_of_type(block, "tool_use")) {
        TRY(require_string(self, block, "name"));
        chat_call call = {.id = optional_string(member_of(block, "id")),
                          .name = string_of(member_of(block, "name"))};
        return message_builder_add_call(&self->to, call, member_of(block, "input"), self->error);
    }
    /* Only Anthropic can decrypt that. */
    return is_of_type(block, "redacted_thinking") ? REINS_OK : add_content(self, block);
}

/* Templates want the results of tools straight after their calls, so those come first. */
static reins_status read_message(reader *self, const json_t *message, size_t index) {
    const json_t *content = member_of(message, "content");
    slice role = string_of(member_of(message, "role"));
    if (!slice_is_among(role, "user assistant system")) {
        return error_input(self->error, "messages[%zu].role must be user, assistant or system",
                           index);
    }
    (void)snprintf(self->place, sizeof self->place, "messages[%zu].content", index);
    TRY(check_content(self, content));
    if (json_array_size(content) == 0) {
        TRY(message_builder_open(&self->to, role, self->error));
        return message_builder_add_text(&self->to, string_of(content), self->error);
    }
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < json_array_size(content); i++) {
            const json_t *block = json_array_get(content, i);
            (void)snprintf(self->place, sizeof self->place, "messages[%zu].content[%zu]", index, i);
            if (pass == 0 && is_of_type(block, "tool_result")) {
                TRY(add_result(self, block));
            } else if (pass == 1 && !is_of_type(block, "tool_result")) {
                TRY(message_builder_open(&self->to, role, self->error));
                TRY(add_block(self, block));
            }
        }
    }
    return REINS_OK;
}

/* Claude Code sends a line for Anthropic's billing first. It changes from one request to the next,
 * so no prompt would ever be found in the cache. */
static bool is_billing_line(slice text) {
    return slice_starts_with(text, "x-anthropic-billing-header:") &&
           !memchr(text.bytes, '\n', text.size);
}

static reins_status read_system(reader *self, const json_t *system) {
    if (!system || field_is_empty(system)) {
        return REINS_OK;
    }
    (void)snprintf(self->place, sizeof self->place, "system");
    TRY(check_content(self, system));
    TRY(message_builder_open(&self->to, slice_of("system"), self->error));
    for (size_t i = 0; i < json_array_size(system); i++) {
        const json_t *block = json_array_get(system, i);
        (void)snprintf(self->place, sizeof self->place, "system[%zu]", i);
        TRY(is_billing_line(string_of(member_of(block, "text"))) ? REINS_OK
                                                                 : add_content(self, block));
    }
    return json_is_string(system)
               ? message_builder_add_text(&self->to, string_of(system), self->error)
               : REINS_OK;
}

static reins_status read_messages(reader *self, const json_t *body) {
    const json_t *messages = member_of(body, "messages");
    if (json_array_size(messages) == 0) {
        return error_input(self->error, "messages must be a list of at least one message");
    }
    TRY(read_system(self, member_of(body, "system")));
    for (size_t i = 0; i < json_array_size(messages); i++) {
        TRY(read_message(self, json_array_get(messages, i), i));
    }
    return message_builder_close(&self->to, self->error);
}

/* ---- The other fields ---- */

static reins_status read_tools(chat_request *request, const json_t *tools, field_sink left_out,
                               void *user, reins_error *error) {
    TRY(openai_check_tool_list(tools, error));
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *given = json_array_get(tools, i);
        const json_t *type = member_of(given, "type");
        chat_tool tool = {.name = string_of(member_of(given, "name")),
                          .description = optional_string(member_of(given, "description")),
                          .parameters = member_of(given, "input_schema"),
                          .strict = json_is_true(member_of(given, "strict"))};
        if (json_is_string(type) && !string_is(type, "custom") && !tool.parameters) {
            left_out(user, json_string_value(type));
        } else if (tool.name.size == 0 || !json_is_object(tool.parameters)) {
            return error_input(error, "tools[%zu] needs a name and an input_schema", i);
        } else if (!array_push(&request->tools, tool)) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

static reins_status read_tool_choice(chat_request *request, const json_t *choice,
                                     reins_error *error) {
    request->choice = is_of_type(choice, "any")    ? CHOICE_REQUIRED
                      : is_of_type(choice, "none") ? CHOICE_NONE
                      : is_of_type(choice, "tool") ? CHOICE_NAMED
                                                   : CHOICE_AUTO;
    if (choice && request->choice == CHOICE_AUTO && !is_of_type(choice, "auto")) {
        return error_input(error, "tool_choice.type must be auto, any, tool or none");
    }
    return request->choice != CHOICE_NAMED ||
                   array_push(&request->allowed_tools, string_of(member_of(choice, "name")))
               ? REINS_OK
               : error_memory(error);
}

reins_status anthropic_read_chat(chat_request *request, const json_t *body, field_sink left_out,
                                 void *user, reins_error *error) {
    reader self = {.to = {.request = request}, .error = error};
    reins_status status = read_messages(&self, body);
    message_builder_free(&self.to);
    TRY(status);
    TRY(read_tools(request, member_of(body, "tools"), left_out, user, error));
    TRY(read_tool_choice(request, member_of(body, "tool_choice"), error));
    const json_t *config = member_of(body, "output_config");
    request->reasoning_effort = optional_string(member_of(config, "effort"));
    /* The second is the field's name from before it left beta. */
    return member_of(config, "format")
               ? openai_read_format(request, member_of(config, "format"), "output_config.format",
                                    error)
               : openai_read_format(request, member_of(body, "output_format"), "output_format",
                                    error);
}
