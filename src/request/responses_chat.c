#include "request/responses_chat.h"

#include "chat/fields.h"
#include "chat/tools.h"
#include "core/error.h"
#include "request/message_builder.h"
#include "request/openai_chat.h"

typedef struct {
    message_builder to;
    responses_tools *tools;
    field_sink left_out;
    void *user;
    size_t item; /* the index of the one that is being read */
    reins_error *error;
} reader;

/* Keeps the string's text, and releases it. */
static reins_status keep_new(reader *self, json_t *string, slice *out) {
    *out = string_of(string);
    bool is_kept = string && chat_request_keep_text(self->to.request, out);
    json_decref(string);
    return is_kept ? REINS_OK : error_memory(self->error);
}

/* The name under which the model sees a tool. `space` is its namespace, or NULL. */
static reins_status shown_name(reader *self, const json_t *space, const json_t *name, slice *out) {
    *out = string_of(name);
    slice prefix = string_of(space);
    if (prefix.size > TOOL_NAME_BYTES_MAX) {
        return error_input(self->error, "a namespace's name can have at most %d bytes",
                           TOOL_NAME_BYTES_MAX);
    }
    const char *separator = slice_ends_with(prefix, "__") ? "" : "__";
    return prefix.size == 0 ? REINS_OK
                            : keep_new(self,
                                       json_pack("s%++%", prefix.bytes, prefix.size, separator,
                                                 out->bytes, out->size),
                                       out);
}

/* ---- Input ---- */

static reins_status require_string(const reader *self, const json_t *holder, const char *key) {
    return json_is_string(member_of(holder, key))
               ? REINS_OK
               : error_input(self->error, "input[%zu] needs a string \"%s\"", self->item, key);
}

static reins_status add_part(reader *self, const json_t *part) {
    slice type = string_of(member_of(part, "type"));
    const char *key = slice_is_among(type, "input_text output_text text") ? "text"
                      : text_is(type, "refusal")                          ? "refusal"
                      : text_is(type, "input_image")                      ? "image_url"
                                                                          : NULL;
    if (!key) {
        return error_input(self->error,
                           "input[%zu] has a part of type \"%.*s\"; Reins reads text and "
                           "input_image, not audio or files",
                           self->item, EXCERPT(type.bytes, type.size));
    }
    TRY(require_string(self, part, key));
    return (text_is(type, "input_image") ? message_builder_add_image : message_builder_add_text)(
        &self->to, string_of(member_of(part, key)), self->error);
}

static reins_status add_content(reader *self, const json_t *item, const char *key) {
    const json_t *content = member_of(item, key);
    if (json_is_string(content)) {
        return message_builder_add_text(&self->to, string_of(content), self->error);
    }
    if (!json_is_array(content)) {
        return error_input(self->error, "input[%zu].%s must be a string or a list of parts",
                           self->item, key);
    }
    for (size_t i = 0; i < json_array_size(content); i++) {
        TRY(add_part(self, json_array_get(content, i)));
    }
    return REINS_OK;
}

/* Clients that keep no `content` of it may have its summary. */
static reins_status add_reasoning(reader *self, const json_t *item) {
    const json_t *parts = member_of(item, "content");
    parts = json_array_size(parts) > 0 ? parts : member_of(item, "summary");
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        TRY(require_string(self, part, "text"));
        TRY(message_builder_open(&self->to, slice_of("assistant"), self->error));
        TRY(message_builder_add_reasoning(&self->to, string_of(member_of(part, "text")),
                                          self->error));
    }
    return REINS_OK;
}

static reins_status add_call(reader *self, const json_t *item, bool is_custom) {
    chat_call call = {.id = optional_string(member_of(item, "call_id"))};
    TRY(require_string(self, item, "name"));
    TRY(require_string(self, item, is_custom ? "input" : "arguments"));
    TRY(shown_name(self, member_of(item, "namespace"), member_of(item, "name"), &call.name));
    TRY(message_builder_open(&self->to, slice_of("assistant"), self->error));
    json_t *arguments = is_custom
                            ? json_pack("{sO}", CUSTOM_TOOL_PARAMETER, member_of(item, "input"))
                            : json_incref(member_of(item, "arguments"));
    reins_status status = arguments
                              ? message_builder_add_call(&self->to, call, arguments, self->error)
                              : error_memory(self->error);
    json_decref(arguments);
    return status;
}

/* The assistant's reasoning, text and calls are items of their own, and join into one message. */
static reins_status add_item(reader *self, const json_t *item) {
    slice type = string_of(member_of(item, "type"));
    if (text_is(type, "reasoning")) {
        return add_reasoning(self, item);
    }
    if (slice_is_among(type, "function_call custom_tool_call")) {
        return add_call(self, item, text_is(type, "custom_tool_call"));
    }
    if (slice_is_among(type, "function_call_output custom_tool_call_output")) {
        TRY(require_string(self, item, "call_id"));
        TRY(message_builder_open(&self->to, slice_of("tool"), self->error));
        self->to.open.call_id = string_of(member_of(item, "call_id"));
        return add_content(self, item, "output");
    }
    if (type.size > 0 && !text_is(type, "message")) {
        return error_input(
            self->error,
            "input[%zu] is of type \"%.*s\"; Reins stores nothing, and reads "
            "messages, reasoning, calls of functions and custom tools, and their output",
            self->item, EXCERPT(type.bytes, type.size));
    }
    slice role = string_of(member_of(item, "role"));
    if (!slice_is_among(role, "user assistant system developer")) {
        return error_input(self->error,
                           "input[%zu].role must be user, assistant, system or developer",
                           self->item);
    }
    TRY(message_builder_open(&self->to, role, self->error));
    return add_content(self, item, "content");
}

static reins_status add_message(reader *self, const char *role, const json_t *text) {
    TRY(message_builder_open(&self->to, slice_of(role), self->error));
    return message_builder_add_text(&self->to, string_of(text), self->error);
}

static reins_status read_input(reader *self, const json_t *body) {
    const json_t *instructions = member_of(body, "instructions");
    const json_t *input = member_of(body, "input");
    if (instructions && !json_is_string(instructions)) {
        return error_input(self->error, "instructions must be a string");
    }
    if (!json_is_string(input) && json_array_size(input) == 0) {
        return error_input(self->error, "input must be a string, or a list of at least one item");
    }
    TRY(string_of(instructions).size > 0 ? add_message(self, "system", instructions) : REINS_OK);
    TRY(json_is_string(input) ? add_message(self, "user", input) : REINS_OK);
    for (self->item = 0; self->item < json_array_size(input); self->item++) {
        TRY(add_item(self, json_array_get(input, self->item)));
    }
    return message_builder_close(&self->to, self->error);
}

/* ---- Tools ---- */

/* A grammar for its text is not enforced, but the model is shown it. */
static reins_status describe_custom(reader *self, const json_t *given, chat_tool *tool) {
    slice about = string_of(member_of(given, "description"));
    slice grammar = string_of(member_of(member_of(given, "format"), "definition"));
    tool->parameters = self->tools->custom_parameters;
    return grammar.size == 0 ? REINS_OK
                             : keep_new(self,
                                        json_pack("s%++%", about.bytes, about.size,
                                                  "\nThe input must follow this grammar:\n",
                                                  grammar.bytes, grammar.size),
                                        &tool->description);
}

static reins_status add_tool(reader *self, const json_t *given, const json_t *space, size_t index) {
    const json_t *type = member_of(given, "type");
    json_t *name = member_of(given, "name");
    bool is_custom = string_is(type, "custom");
    if (json_is_string(type) && !is_custom && !string_is(type, "function")) {
        self->left_out(self->user, json_string_value(type));
        return REINS_OK;
    }
    if (!json_is_string(type) || !json_is_string(name)) {
        return error_input(self->error, "tools[%zu] needs a type, and a name beside it", index);
    }
    if (self->to.request->tools.count == TOOLS_MAX) {
        return error_input(self->error, "tools must be a list of at most %d", TOOLS_MAX);
    }
    chat_tool tool = {.description = optional_string(member_of(given, "description")),
                      .parameters = member_of(given, "parameters"),
                      .strict = json_is_true(member_of(given, "strict"))};
    TRY(shown_name(self, space, name, &tool.name));
    TRY(is_custom ? describe_custom(self, given, &tool) : REINS_OK);
    json_t *item =
        json_pack("{ss sO sO*}", "type", is_custom ? "custom_tool_call" : "function_call", "name",
                  name, "namespace", space);
    return json_object_setn_new(self->tools->call_items, tool.name.bytes, tool.name.size, item) ==
                       0 &&
                   array_push(&self->to.request->tools, tool)
               ? REINS_OK
               : error_memory(self->error);
}

static reins_status read_tools(reader *self, const json_t *tools) {
    TRY(openai_check_tool_list(tools, self->error));
    for (size_t i = 0; i < json_array_size(tools); i++) {
        const json_t *given = json_array_get(tools, i);
        if (!string_is(member_of(given, "type"), "namespace")) {
            TRY(add_tool(self, given, NULL, i));
            continue;
        }
        const json_t *inner = member_of(given, "tools");
        if (!json_is_string(member_of(given, "name")) || !json_is_array(inner)) {
            return error_input(self->error, "tools[%zu] needs a name and a list of tools", i);
        }
        for (size_t at = 0; at < json_array_size(inner); at++) {
            TRY(add_tool(self, json_array_get(inner, at), member_of(given, "name"), i));
        }
    }
    return REINS_OK;
}

static reins_status allow_tool(reader *self, const json_t *tool) {
    slice name;
    TRY(shown_name(self, member_of(tool, "namespace"), member_of(tool, "name"), &name));
    return array_push(&self->to.request->allowed_tools, name) ? REINS_OK
                                                              : error_memory(self->error);
}

static reins_status read_tool_choice(reader *self, const json_t *choice) {
    if (member_of(choice, "name")) {
        self->to.request->choice = CHOICE_NAMED;
        return allow_tool(self, choice);
    }
    const json_t *allowed = member_of(choice, "tools");
    for (size_t i = 0; i < json_array_size(allowed); i++) {
        TRY(allow_tool(self, json_array_get(allowed, i)));
    }
    return openai_read_tool_mode(self->to.request, allowed ? member_of(choice, "mode") : choice)
               ? REINS_OK
               : error_input(self->error, "tool_choice must be none, auto, required, or {\"type\": "
                                          "\"function\", \"name\": ...}");
}

static reins_status read_all(reader *self, const json_t *body) {
    chat_request *request = self->to.request;
    TRY(read_input(self, body));
    TRY(read_tools(self, member_of(body, "tools")));
    TRY(read_tool_choice(self, member_of(body, "tool_choice")));
    request->reasoning_effort = optional_string(member_of(member_of(body, "reasoning"), "effort"));
    return openai_read_format(request, member_of(member_of(body, "text"), "format"), "text.format",
                              self->error);
}

reins_status responses_read_chat(chat_request *request, responses_tools *tools, const json_t *body,
                                 field_sink left_out, void *user, reins_error *error) {
    tools->call_items = json_object();
    tools->custom_parameters =
        json_pack("{ss s{s{ss}} s[s]}", "type", "object", "properties", CUSTOM_TOOL_PARAMETER,
                  "type", "string", "required", CUSTOM_TOOL_PARAMETER);
    reader self = {{.request = request}, tools, left_out, user, .error = error};
    reins_status status =
        tools->call_items && tools->custom_parameters ? read_all(&self, body) : error_memory(error);
    message_builder_free(&self.to);
    return status;
}

void responses_tools_free(responses_tools *self) {
    json_decref(self->call_items);
    json_decref(self->custom_parameters);
}
