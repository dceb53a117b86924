#include "chat/tools.h"

#include "chat/fields.h"
#include "chat/schema_source.h"
#include "core/error.h"

bool is_tool_name_byte(char byte) {
    return (uint8_t)byte > ' ' && !strchr("\"\\<>[]{}\x7F", byte);
}

static bool is_name(slice text) {
    bool fits = text.size > 0 && text.size <= TOOL_NAME_BYTES_MAX && text.bytes[0] != ':';
    for (size_t i = 0; fits && i < text.size; i++) {
        fits = is_tool_name_byte(text.bytes[i]);
    }
    return fits;
}

static bool set_default(json_t *object, const char *key, json_t *taken) {
    if (member_of(object, key)) {
        json_decref(taken);
        return true;
    }
    return json_object_set_new(object, key, taken) == 0;
}

/* Arguments are an object, and a tool that lists some takes no others unless it says so. */
static reins_status add_callable(toolset *self, const json_t *function, size_t index,
                                 reins_error *error) {
    bool strict = json_is_true(member_of(function, "strict"));
    json_t *schema = json_deep_copy(member_of(function, "parameters"));
    const json_t *type = member_of(schema, "type");
    if (json_object_set_new(self->callable, json_string_value(member_of(function, "name")),
                            json_pack("{so sb}", "parameters", schema, "strict", strict)) != 0) {
        return error_memory(error);
    }
    if (!json_is_object(schema) || (type && !string_is(type, "object"))) {
        return error_input(error, "tools[%zu].function.parameters must be the schema of an object",
                           index);
    }
    reins_error cause;
    if (schema_review(schema, !strict, &cause) != REINS_OK) {
        return error_set(error, cause.status, "tools[%zu].function.parameters: %s", index,
                         cause.message);
    }
    return set_default(schema, "type", json_string("object")) &&
                   (!member_of(schema, "properties") ||
                    set_default(schema, "additionalProperties", json_false()))
               ? REINS_OK
               : error_memory(error);
}

static reins_status read_tool(toolset *self, size_t index, reins_error *error) {
    const json_t *tool = json_array_get(self->shown, index);
    json_t *function = member_of(tool, "function");
    slice name = string_of(member_of(function, "name"));
    if (!string_is(member_of(tool, "type"), "function") || !json_is_object(function)) {
        return error_input(
            error, "tools[%zu] must be {\"type\": \"function\", \"function\": {...}}", index);
    }
    if (!is_name(name)) {
        return error_input(error,
                           "tools[%zu].function.name must be 1 to %d bytes, without spaces, "
                           "quotes, brackets, backslashes or a leading colon",
                           index, TOOL_NAME_BYTES_MAX);
    }
    if (json_object_get(self->callable, name.bytes)) {
        return error_input(error, "tools[%zu]: two tools are named \"%s\"", index, name.bytes);
    }
    /* Templates count on both. */
    if (!set_default(function, "description", json_string("")) ||
        !set_default(function, "parameters",
                     json_pack("{ss s{}}", "type", "object", "properties"))) {
        return error_memory(error);
    }
    return add_callable(self, function, index, error);
}

static reins_status keep_named(const toolset *self, const json_t *named, json_t *kept,
                               reins_error *error) {
    slice name = string_of(member_of(member_of(named, "function"), "name"));
    json_t *tool = json_object_getn(self->callable, name.bytes, name.size);
    if (!tool) {
        return error_input(error, "tool_choice names \"%.*s\", which is not among the tools",
                           EXCERPT(name.bytes, name.size));
    }
    return json_object_set(kept, name.bytes, tool) == 0 ? REINS_OK : error_memory(error);
}

/* `named` is one tool or a list of them. */
static reins_status narrow(toolset *self, const json_t *named, reins_error *error) {
    json_t *kept = json_object();
    reins_status status = json_is_array(named) ? REINS_OK : keep_named(self, named, kept, error);
    for (size_t i = 0; status == REINS_OK && i < json_array_size(named); i++) {
        status = keep_named(self, json_array_get(named, i), kept, error);
    }
    json_decref(self->callable);
    self->callable = kept;
    return status;
}

static reins_status read_choice(toolset *self, const json_t *choice, reins_error *error) {
    const json_t *allowed = member_of(choice, "allowed_tools");
    if (member_of(member_of(choice, "function"), "name")) {
        self->choice = CHOICE_NAMED;
        return narrow(self, choice, error);
    }
    if (json_array_size(member_of(allowed, "tools")) > 0) {
        TRY(narrow(self, member_of(allowed, "tools"), error));
        choice = member_of(allowed, "mode");
    }
    self->choice = string_is(choice, "none")       ? CHOICE_NONE
                   : string_is(choice, "required") ? CHOICE_REQUIRED
                                                   : CHOICE_AUTO;
    if (choice && self->choice == CHOICE_AUTO && !string_is(choice, "auto")) {
        return error_input(error, "tool_choice must be none, auto, required, or {\"type\": "
                                  "\"function\", \"function\": {\"name\": ...}}");
    }
    return self->choice == CHOICE_REQUIRED && !self->shown
               ? error_input(error, "tool_choice is required, but there are no tools")
               : REINS_OK;
}

reins_status toolset_read(toolset *self, const json_t *body, reins_error *error) {
    const json_t *given = member_of(body, "tools");
    if (json_array_size(member_of(body, "functions")) > 0) {
        return error_input(error, "functions is outdated; use tools");
    }
    if (given && (!json_is_array(given) || json_array_size(given) > TOOLS_MAX)) {
        return error_input(error, "tools must be a list of at most %d", TOOLS_MAX);
    }
    if (json_array_size(given) > 0) {
        self->shown = json_deep_copy(given);
        self->callable = json_object();
        if (!self->shown || !self->callable) {
            return error_memory(error);
        }
    }
    for (size_t i = 0; i < json_array_size(given); i++) {
        TRY(read_tool(self, i, error));
    }
    return read_choice(self, member_of(body, "tool_choice"), error);
}

void toolset_free(toolset *self) {
    json_decref(self->shown);
    json_decref(self->callable);
}
