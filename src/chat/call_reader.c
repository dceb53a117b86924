#include "chat/call_reader.h"

#include "chat/fields.h"
#include "chat/schema_types.h"

#include <ctype.h>
#include <stdio.h>

static slice view(const buffer *text) {
    return (slice){text->count > 0 ? text->at : "", text->count};
}

static bool put(call_reader *self, slice text) {
    return buffer_append(&array_last(&self->calls)->arguments, text.bytes, text.size);
}

static bool put_escaped(call_reader *self, slice text) {
    static const char plain[] = "\"\\\n\r\t";
    bool fits = true;
    for (size_t i = 0; fits && i < text.size; i++) {
        char escape[8] = {text.bytes[i]};
        const char *found = memchr(plain, text.bytes[i], sizeof plain - 1);
        if (found) {
            (void)snprintf(escape, sizeof escape, "\\%c", "\"\\nrt"[found - plain]);
        } else if ((uint8_t)text.bytes[i] < ' ') {
            (void)snprintf(escape, sizeof escape, "\\u%04x", (uint8_t)text.bytes[i]);
        }
        fits = put(self, slice_of(escape));
    }
    return fits;
}

static bool put_quoted(call_reader *self, slice text) {
    return put(self, slice_of("\"")) && put_escaped(self, text) && put(self, slice_of("\""));
}

static bool move_to(call_reader *self, call_place place) {
    self->place = place;
    self->held.count = 0;
    return true;
}

static bool end_call(call_reader *self) {
    self->unnamed.count = 0;
    return move_to(self, BEFORE_NAME);
}

/* Whether the held text ends with what follows the pattern's last `~`. */
static bool reached(const call_reader *self, const char *pattern) {
    const char *gap = strrchr(pattern, '~');
    return slice_ends_with(view(&self->held), gap ? gap + 1 : pattern);
}

/* The held text, less the byte just read. */
static slice before_last(const call_reader *self) {
    return (slice){self->held.at, self->held.count - 1};
}

static bool pass_on(call_reader *self, char byte) {
    self->held.count = 0;
    return put(self, (slice){&byte, 1});
}

static bool follow_brackets(call_reader *self, char byte) {
    self->nesting.count -= (byte == '}' || byte == ']') && self->nesting.count > 0;
    return (byte != '{' && byte != '[') || buffer_append(&self->nesting, &byte, 1);
}

static bool follow_json(call_reader *self, char byte) {
    bool was_escaped = self->escaped;
    self->escaped = self->in_string && !was_escaped && byte == '\\';
    self->in_string ^= byte == '"' && !was_escaped;
    return self->in_string || follow_brackets(self, byte);
}

static bool read_object(call_reader *self, char byte) {
    return follow_json(self, byte) && pass_on(self, byte) &&
           (self->nesting.count > 0 || end_call(self));
}

/* ---- Strings without escapes ---- */

static bool start_text(call_reader *self) {
    return move_to(self, IN_TEXT) && put(self, slice_of("\""));
}

/* The held text before `size` bytes of `value_close`. */
static slice value_before(const call_reader *self, size_t size) {
    slice text = {self->held.at, self->held.count - size};
    text.size -= self->format->pads_values && slice_ends_with(text, "\n");
    return text;
}

static bool read_text(call_reader *self) {
    const char *mark = self->format->value_close;
    size_t begun = MIN(self->held.count, strlen(mark));
    while (memcmp(self->held.at + self->held.count - begun, mark, begun) != 0) {
        begun--;
    }
    slice sure = value_before(self, begun);
    if (!put_escaped(self, sure)) {
        return false;
    }
    self->held.count -= sure.size;
    memmove(self->held.at, self->held.at + sure.size, self->held.count);
    return begun < strlen(mark) ||
           (move_to(self, self->format->style == ARGUMENTS_GEMMA ? IN_GEMMA : BEFORE_KEY) &&
            put(self, slice_of("\"")));
}

/* ---- Tagged arguments ---- */

static bool read_key(call_reader *self, char byte) {
    if (byte != '<' && byte != '>') {
        return true;
    }
    const tool_call *call = array_last(&self->calls);
    slice key = before_last(self);
    const json_t *root = member_of(member_of(self->tools->callable, call->name.at), "parameters");
    const json_t *object = schema_resolve(root, root);
    const json_t *schema = json_object_getn(member_of(object, "properties"), key.bytes, key.size);
    self->types = schema_types(root, schema ? schema : member_of(object, "additionalProperties"));
    self->place = BEFORE_VALUE;
    return put(self, slice_of(call->arguments.count > 1 ? ", " : "")) && put_quoted(self, key) &&
           put(self, slice_of(": "));
}

static bool start_value(call_reader *self) {
    return !(self->types & TYPE_STRING)             ? move_to(self, IN_JSON_VALUE)
           : (self->types & ~(unsigned)TYPE_STRING) ? move_to(self, IN_UNTYPED)
                                                    : start_text(self);
}

static bool read_json_value(call_reader *self, char byte) {
    if (!self->in_string && self->nesting.count == 0) {
        if (byte == '<' || isspace((unsigned char)byte)) {
            return byte != '<' || move_to(self, BEFORE_KEY);
        }
        byte = (char)(byte == 'T' || byte == 'F' ? tolower(byte) : byte); /* True and False */
    }
    return follow_json(self, byte) && pass_on(self, byte);
}

/* It is a string unless it spells something else that the schema allows. */
static bool read_untyped(call_reader *self) {
    static const char *const python[][2] = {{"True", "true"}, {"False", "false"}, {"None", "null"}};
    if (!reached(self, self->format->value_close)) {
        return true;
    }
    slice text = value_before(self, strlen(self->format->value_close));
    slice spelled = text;
    for (size_t i = 0; i < COUNT_OF(python); i++) {
        if (text.size == strlen(python[i][0]) && slice_starts_with(text, python[i][0])) {
            spelled = slice_of(python[i][1]);
        }
    }
    json_t *value = json_loadb(spelled.bytes, spelled.size,
                               JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    bool is_other = value && !json_is_string(value) && (type_of_value(value) & self->types);
    json_decref(value);
    return (is_other ? put(self, slice_trim(spelled)) : put_quoted(self, text)) &&
           move_to(self, BEFORE_KEY);
}

/* ---- Gemma's arguments ---- */

static bool read_gemma(call_reader *self, char byte) {
    if (self->wants_key && byte != '}') {
        self->wants_key = byte != ':';
        return self->wants_key || (put_quoted(self, before_last(self)) &&
                                   put(self, slice_of(": ")) && move_to(self, IN_GEMMA));
    }
    if (self->held.at[0] == self->format->value_close[0]) {
        return !reached(self, self->format->value_close) || start_text(self);
    }
    if (!follow_brackets(self, byte) || !pass_on(self, byte) ||
        (byte == ',' && !put(self, slice_of(" ")))) {
        return false;
    }
    bool is_over = self->nesting.count == 0;
    self->wants_key =
        !is_over && (byte == '{' || byte == ',') && *array_last(&self->nesting) == '{';
    return !is_over || end_call(self);
}

/* ---- Calls ---- */

static bool await_object(call_reader *self, char byte) {
    if (byte != '{') {
        return true;
    }
    bool is_gemma = self->format->style == ARGUMENTS_GEMMA;
    self->wants_key = is_gemma;
    return move_to(self, is_gemma ? IN_GEMMA : IN_OBJECT) && read_object(self, byte);
}

static bool read_name(call_reader *self, char byte) {
    slice name = before_last(self);
    if (name.size == 0 && (!is_tool_name_byte(byte) || byte == ':')) {
        return move_to(self, IN_NAME);
    }
    if (is_tool_name_byte(byte)) {
        return true;
    }
    if (!array_push(&self->calls, (tool_call){0}) ||
        !buffer_append(&array_last(&self->calls)->name, name.bytes, name.size)) {
        return false;
    }
    /* The byte stays held, since it may start the next mark. */
    bool is_tagged = self->format->style == ARGUMENTS_TAGGED;
    self->place = is_tagged ? BEFORE_KEY : BEFORE_OBJECT;
    return put(self, slice_of(is_tagged ? "{" : "")) && (is_tagged || await_object(self, byte));
}

static bool read_byte(call_reader *self, char byte) {
    const call_format *format = self->format;
    if (!buffer_append(&self->held, &byte, 1) ||
        (self->place <= IN_NAME && !buffer_append(&self->unnamed, &byte, 1))) {
        return false;
    }
    switch (self->place) {
    case BEFORE_NAME:
        return !reached(self, format->name_lead) || move_to(self, IN_NAME);
    case IN_NAME:
        return read_name(self, byte);
    case BEFORE_OBJECT:
        return await_object(self, byte);
    case IN_OBJECT:
        return read_object(self, byte);
    case BEFORE_KEY:
        return reached(self, format->key_open) ? move_to(self, IN_KEY)
                                               : !reached(self, format->closing[0]) ||
                                                     (put(self, slice_of("}")) && end_call(self));
    case IN_KEY:
        return read_key(self, byte);
    case BEFORE_VALUE:
        return !reached(self, format->key_close) || start_value(self);
    case IN_JSON_VALUE:
        return read_json_value(self, byte);
    case IN_TEXT:
        return read_text(self);
    case IN_UNTYPED:
        return read_untyped(self);
    default:
        return read_gemma(self, byte);
    }
}

bool call_reader_feed(call_reader *self, slice text) {
    bool fits = true;
    for (size_t i = 0; fits && i < text.size; i++) {
        fits = read_byte(self, text.bytes[i]);
    }
    return fits;
}

static slice after_opening(const call_reader *self) {
    slice text = view(&self->unnamed);
    for (size_t i = 0; i < OPENINGS_MAX && self->format->openings[i].tag; i++) {
        const char *tag = self->format->openings[i].tag;
        const char *found = memmem(text.bytes, text.size, tag, strlen(tag));
        if (found) {
            return slice_from(text, (size_t)(found - text.bytes) + strlen(tag));
        }
    }
    return self->place == IN_NAME ? view(&self->held) : slice_of("");
}

bool call_reader_finish(call_reader *self, slice *rest) {
    *rest = self->place <= IN_NAME ? after_opening(self) : slice_of("");
    slice held = view(&self->held);
    bool is_unquoted = self->place == IN_KEY || self->place == IN_UNTYPED || self->wants_key;
    if (held.size == 0 || (!is_unquoted && self->place != IN_TEXT)) {
        return true;
    }
    bool needs_comma = self->place == IN_KEY && array_last(&self->calls)->arguments.count > 1;
    return put(self, slice_of(needs_comma   ? ", \""
                              : is_unquoted ? "\""
                                            : "")) &&
           put_escaped(self, held);
}

void call_reader_free(call_reader *self) {
    for (size_t i = 0; i < self->calls.count; i++) {
        array_free(&self->calls.at[i].name);
        array_free(&self->calls.at[i].arguments);
    }
    array_free(&self->calls);
    array_free(&self->held);
    array_free(&self->unnamed);
    array_free(&self->nesting);
}
