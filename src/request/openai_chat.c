#include "request/openai_chat.h"

#include "chat/fields.h"
#include "core/error.h"
#include "request/body.h"
#include "request/message_builder.h"

/* ---- Messages ---- */

static reins_status add_part(message_builder *to, const json_t *part, size_t message, size_t index,
                             reins_error *error) {
    const json_t *type = member_of(part, "type");
    if (string_is(type, "image_url")) {
        const json_t *url = member_of(part, "image_url");
        url = json_is_object(url) ? member_of(url, "url") : url;
        return json_is_string(url)
                   ? message_builder_add_image(to, string_of(url), error)
                   : error_input(error,
                                 "messages[%zu].content[%zu] needs an \"image_url\" with a \"url\"",
                                 message, index);
    }
    const json_t *text = json_is_string(part)
                             ? part
                             : member_of(part, string_is(type, "refusal") ? "refusal" : "text");
    if (json_is_string(type) && !string_is(type, "refusal") &&
        !slice_ends_with(string_of(type), "text")) {
        return error_input(error,
                           "messages[%zu].content[%zu] is of type \"%.80s\"; Reins reads text "
                           "and image_url, not audio or files",
                           message, index, json_string_value(type));
    }
    return json_is_string(text)
               ? message_builder_add_text(to, string_of(text), error)
               : error_input(error, "messages[%zu].content[%zu] needs a \"text\"", message, index);
}

static reins_status read_content(chat_request *request, const json_t *given, chat_message *message,
                                 reins_error *error) {
    size_t index = request->messages.count;
    const json_t *content = member_of(given, "content");
    bool is_optional =
        text_is(message->role, "assistant") || json_is_null(json_object_get(given, "content"));
    if (json_is_string(content) || (!content && is_optional)) {
        message->content = string_of(content);
        return REINS_OK;
    }
    if (!json_is_array(content)) {
        return error_input(error, "messages[%zu].content must be a string or a list of parts",
                           index);
    }
    message_builder joined = {.request = request};
    reins_status status = REINS_OK;
    for (size_t i = 0; status == REINS_OK && i < json_array_size(content); i++) {
        status = add_part(&joined, json_array_get(content, i), index, i, error);
    }
    message->content = (slice){chat_request_keep(request, joined.content.at, joined.content.count),
                               joined.content.count};
    message_builder_free(&joined);
    return message->content.bytes ? status : error_memory(error);
}

static reins_status read_call(chat_request *request, const json_t *given, chat_call *call,
                              reins_error *error) {
    const json_t *function = member_of(given, "function");
    const json_t *arguments = member_of(function, "arguments");
    *call = (chat_call){.id = optional_string(member_of(given, "id")),
                        .name = string_of(member_of(function, "name")),
                        .arguments = string_of(arguments),
                        .passed = given};
    return !arguments || json_is_string(arguments)
               ? REINS_OK
               : chat_request_keep_json(request, arguments, 0, &call->arguments, error);
}

static reins_status read_calls(chat_request *request, const json_t *given, chat_message *message,
                               reins_error *error) {
    if (given && !json_is_array(given)) {
        return error_input(error, "messages[%zu].tool_calls must be a list",
                           request->messages.count);
    }
    message->call_count = json_array_size(given);
    if (message->call_count == 0) {
        return REINS_OK;
    }
    chat_call *calls = chat_request_keep(request, NULL, message->call_count * sizeof *calls);
    if (!(message->calls = calls)) {
        return error_memory(error);
    }
    for (size_t i = 0; i < message->call_count; i++) {
        TRY(read_call(request, json_array_get(given, i), &calls[i], error));
    }
    return REINS_OK;
}

reins_status openai_read_message(chat_request *request, const json_t *given, reins_error *error) {
    size_t index = request->messages.count;
    slice role = string_of(member_of(given, "role"));
    const json_t *reasoning = conversation_reasoning_of(given);
    if (role.size == 0) {
        return error_input(error, "messages[%zu] must be an object with a role", index);
    }
    if (reasoning && !json_is_string(reasoning)) {
        return error_input(error, "messages[%zu].reasoning_content must be a string", index);
    }
    if (member_of(given, "function_call")) {
        return error_input(error, "messages[%zu].function_call is outdated; use tool_calls", index);
    }
    chat_message message = {.role = text_is(role, "developer") ? slice_of("system") : role,
                            .reasoning = optional_string(reasoning),
                            .call_id = optional_string(member_of(given, "tool_call_id")),
                            .name = optional_string(member_of(given, "name")),
                            .passed = given};
    TRY(read_content(request, given, &message, error));
    TRY(read_calls(request, member_of(given, "tool_calls"), &message, error));
    return array_push(&request->messages, message) ? REINS_OK : error_memory(error);
}

/* ---- Tools ---- */

static reins_status read_tool(chat_request *request, const json_t *given, reins_error *error) {
    const json_t *function = member_of(given, "function");
    if (!string_is(member_of(given, "type"), "function") || !json_is_object(function)) {
        return error_input(error,
                           "tools[%zu] must be {\"type\": \"function\", \"function\": {...}}",
                           request->tools.count);
    }
    chat_tool tool = {.name = string_of(member_of(function, "name")),
                      .description = optional_string(member_of(function, "description")),
                      .parameters = member_of(function, "parameters"),
                      .strict = json_is_true(member_of(function, "strict")),
                      .passed = given};
    return array_push(&request->tools, tool) ? REINS_OK : error_memory(error);
}

reins_status openai_check_tool_list(const json_t *tools, reins_error *error) {
    return !tools || (json_is_array(tools) && json_array_size(tools) <= TOOLS_MAX)
               ? REINS_OK
               : error_input(error, "tools must be a list of at most %d", TOOLS_MAX);
}

static reins_status read_tools(chat_request *request, const json_t *body, reins_error *error) {
    const json_t *given = member_of(body, "tools");
    if (json_array_size(member_of(body, "functions")) > 0) {
        return error_input(error, "functions is outdated; use tools");
    }
    TRY(openai_check_tool_list(given, error));
    for (size_t i = 0; i < json_array_size(given); i++) {
        TRY(read_tool(request, json_array_get(given, i), error));
    }
    return REINS_OK;
}

static reins_status allow_tool(chat_request *request, const json_t *tool, reins_error *error) {
    slice name = string_of(member_of(member_of(tool, "function"), "name"));
    return array_push(&request->allowed_tools, name) ? REINS_OK : error_memory(error);
}

bool openai_read_tool_mode(chat_request *request, const json_t *mode) {
    request->choice = string_is(mode, "none")       ? CHOICE_NONE
                      : string_is(mode, "required") ? CHOICE_REQUIRED
                                                    : CHOICE_AUTO;
    return !mode || request->choice != CHOICE_AUTO || string_is(mode, "auto");
}

static reins_status read_tool_choice(chat_request *request, const json_t *choice,
                                     reins_error *error) {
    if (member_of(member_of(choice, "function"), "name")) {
        request->choice = CHOICE_NAMED;
        return allow_tool(request, choice, error);
    }
    const json_t *allowed = member_of(choice, "allowed_tools");
    const json_t *tools = member_of(allowed, "tools");
    for (size_t i = 0; i < json_array_size(tools); i++) {
        TRY(allow_tool(request, json_array_get(tools, i), error));
    }
    const json_t *mode = json_array_size(tools) > 0 ? member_of(allowed, "mode") : choice;
    if (!openai_read_tool_mode(request, mode)) {
        return error_input(error, "tool_choice must be none, auto, required, or {\"type\": "
                                  "\"function\", \"function\": {\"name\": ...}}");
    }
    return REINS_OK;
}

/* ---- The other fields ---- */

reins_status openai_read_format(chat_request *request, const json_t *format, const char *name,
                                reins_error *error) {
    const json_t *type = member_of(format, "type");
    if (!format || string_is(type, "text") ||
        (json_is_object(format) && !json_object_size(format))) {
        return REINS_OK;
    }
    if (!string_is(type, "json_object") && !string_is(type, "json_schema")) {
        return error_input(error, "%s.type must be text, json_object or json_schema", name);
    }
    const json_t *schema = member_of(member_of(format, "json_schema"), "schema");
    schema = schema ? schema : member_of(format, "schema");
    if (schema ? !json_is_object(schema) : string_is(type, "json_schema")) {
        return error_input(error, "%s%s.schema must be an object", name,
                           strcmp(name, "response_format") == 0 ? ".json_schema" : "");
    }
    if (json_object_size(schema) > 0) {
        return chat_request_keep_json(request, schema, JSON_COMPACT, &request->response_schema,
                                      error);
    }
    request->response_schema =
        slice_of(string_is(type, "json_object") ? "{\"type\":\"object\"}" : "{}");
    return REINS_OK;
}

static reins_status read_switch(const json_t *body, const char *field, chat_switch *value,
                                reins_error *error) {
    bool is_on = false;
    TRY(body_switch(body, field, &is_on, error));
    *value = is_on ? SWITCH_ON : member_of(body, field) ? SWITCH_OFF : SWITCH_UNSET;
    return REINS_OK;
}

static reins_status read_continuation(chat_request *request, const json_t *value,
                                      reins_error *error) {
    request->continues = string_is(value, "content")             ? CONTINUE_CONTENT
                         : string_is(value, "reasoning_content") ? CONTINUE_REASONING
                                                                 : CONTINUE_EITHER;
    if (value && !json_is_boolean(value) && request->continues == CONTINUE_EITHER) {
        return error_input(error, "continue_final_message must be true or false, \"content\" or "
                                  "\"reasoning_content\"");
    }
    request->prefills = !value ? SWITCH_UNSET : json_is_false(value) ? SWITCH_OFF : SWITCH_ON;
    return REINS_OK;
}

reins_status openai_read_chat_fields(chat_request *request, const json_t *body,
                                     reins_error *error) {
    const json_t *effort = member_of(body, "reasoning_effort");
    if (effort && !json_is_string(effort)) {
        return error_input(error, "reasoning_effort must be a string, such as \"low\"");
    }
    request->reasoning_effort = optional_string(effort);
    TRY(read_switch(body, "add_generation_prompt", &request->opens_reply, error));
    TRY(read_continuation(request, member_of(body, "continue_final_message"), error));
    TRY(openai_read_format(request, member_of(body, "response_format"), "response_format", error));
    TRY(read_tools(request, body, error));
    return read_tool_choice(request, member_of(body, "tool_choice"), error);
}

reins_status openai_read_chat(chat_request *request, const json_t *body, reins_error *error) {
    const json_t *messages = member_of(body, "messages");
    for (size_t i = 0; i < json_array_size(messages); i++) {
        TRY(openai_read_message(request, json_array_get(messages, i), error));
    }
    return openai_read_chat_fields(request, body, error);
}

/* ---- Replies ---- */

static json_t *call_json(const chat_call *call, slice arguments) {
    return json_pack("{ss% ss s{ss% ss%}}", "id", call->id.bytes, call->id.size, "type", "function",
                     "function", "name", call->name.bytes, call->name.size, "arguments",
                     arguments.bytes, arguments.size);
}

json_t *openai_calls_json(const chat_message *message) {
    json_t *all = message->call_count > 0 ? json_array() : NULL;
    for (size_t i = 0; all && i < message->call_count; i++) {
        const chat_call *call = &message->calls[i];
        if (json_array_append_new(all, call_json(call, call->arguments)) != 0) {
            json_decref(all);
            return NULL;
        }
    }
    return all;
}

json_t *openai_message_json(const chat_message *message) {
    bool has_calls = message->call_count > 0;
    json_t *out = json_pack("{ss% sn}", "role", message->role.bytes, message->role.size, "content");
    /* With only calls, the content stays null. */
    if (((!has_calls || message->content.size > 0) &&
         !set_string(out, "content", message->content)) ||
        !set_optional(out, "reasoning_content", message->reasoning) ||
        (has_calls && json_object_set_new(out, "tool_calls", openai_calls_json(message)) != 0)) {
        json_decref(out);
        return NULL;
    }
    return out;
}

json_t *openai_delta_json(const reply_event *event) {
    slice text = event->text;
    if (event->kind == REPLY_TEXT || event->kind == REPLY_REASONING) {
        return json_pack("{ss%}", event->kind == REPLY_TEXT ? "content" : "reasoning_content",
                         text.bytes, text.size);
    }
    json_t *part = event->kind == REPLY_CALL_BEGINS
                       ? call_json(&event->call, text)
                       : json_pack("{s{ss%}}", "function", "arguments", text.bytes, text.size);
    if (json_object_set_new(part, "index", json_integer((json_int_t)event->call_index)) != 0) {
        json_decref(part);
        return NULL;
    }
    return json_pack("{s[o]}", "tool_calls", part);
}
