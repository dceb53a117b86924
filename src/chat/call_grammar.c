#include "chat/call_grammar.h"

#include "chat/fields.h"
#include "chat/schema_source.h"
#include "chat/schema_types.h"
#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>

/* A rule's parameter has 64 bits, one for each member that has been written. Members past the last
 * share it, so they are neither required nor kept from repeating. */
enum { MEMBER_BITS = 63 };

/* A schema that has been given a rule, `vN`. */
typedef struct {
    const json_t *schema;
} value_rule;

typedef struct {
    const call_format *format;
    buffer *out;
    reins_status status; /* after a failure nothing more is written */
    reins_error *error;

    /* The tool at hand. */
    const char *name;
    const json_t *root;
    bool lenient;

    ARRAY(value_rule) values; /* a queue, so that schemas may refer to each other in a cycle */
    json_t *numbers;          /* from a schema's address to its place in the queue */
} writer;

static void check_memory(writer *self, bool enough) {
    if (!enough && self->status == REINS_OK) {
        self->status = error_memory(self->error);
    }
}

static void put_bytes(writer *self, slice text) {
    if (self->status == REINS_OK && self->out->count + text.size > CALL_GRAMMAR_BYTES_MAX) {
        self->status = error_input(self->error, "tools: their grammar is larger than %d MiB",
                                   CALL_GRAMMAR_BYTES_MAX >> 20);
    }
    check_memory(self, self->status != REINS_OK || buffer_append(self->out, text.bytes, text.size));
}

/* For text of our own, which is short. */
PRINTF_LIKE(2, 3) static void put(writer *self, const char *format, ...) {
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    put_bytes(self, slice_of(text));
}

static void put_literal(writer *self, slice text) {
    put(self, " \"");
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.bytes[i];
        if (byte < ' ' || strchr("\"\\\x7F", byte)) {
            put(self, "\\u%04x", byte);
        } else {
            put_bytes(self, (slice){text.bytes + i, 1});
        }
    }
    put(self, "\"");
}

/* A part of a call_format. */
static void put_pattern(writer *self, const char *pattern) {
    if (*pattern == '\0') {
        put(self, " \"\"");
    }
    for (const char *end = pattern + strlen(pattern); pattern < end;) {
        size_t size = strcspn(pattern, "~#");
        if (size > 0) {
            put_literal(self, (slice){pattern, size});
        } else {
            put(self, "%s", *pattern == '~' ? " SPACE?" : " ID");
        }
        pattern += MAX(size, 1);
    }
}

static void put_spellings(writer *self, const char *rule, const char *const *patterns) {
    put(self, "%s:", rule);
    for (size_t i = 0; i < SPELLINGS_MAX && patterns[i]; i++) {
        put(self, "%s", i > 0 ? " |" : "");
        put_pattern(self, patterns[i]);
    }
    put(self, "\n");
}

/* ---- Values ---- */

/* A part of the tool's schema takes the whole along if it has references, which are made to point
 * there. A quote inside a string is escaped, so the search finds nothing else. */
static void put_json(writer *self, const json_t *schema) {
    static const char reference[] = "\"$ref\":\"#";
    char *text = self->status == REINS_OK ? schema_dump(schema, self->lenient) : NULL;
    bool refers = text && schema != self->root && strstr(text, reference);
    if (refers) {
        json_t *whole = json_pack("{s[O] s{sO}}", "allOf", schema, "$defs", "tool", self->root);
        free(text);
        text = whole ? schema_dump(whole, self->lenient) : NULL;
        json_decref(whole);
    }
    check_memory(self, text != NULL);
    const char *rest = text ? text : "";
    put(self, " %%json ");
    for (const char *found; refers && (found = strstr(rest, reference));) {
        put_bytes(self, (slice){rest, (size_t)(found - rest)});
        put(self, "%s/$defs/tool", reference);
        rest = found + strlen(reference);
    }
    put_bytes(self, slice_of(rest));
    free(text);
}

/* Names the rule for a schema, which is written later. */
static void put_value(writer *self, const json_t *schema) {
    value_rule rule = {schema_resolve(self->root, schema)};
    const json_t *known = json_object_getn(self->numbers, (const char *)&rule, sizeof rule);
    size_t number = known ? (size_t)json_integer_value(known) : self->values.count;
    check_memory(self, known || (array_push(&self->values, rule) &&
                                 json_object_setn_new_nocheck(
                                     self->numbers, (const char *)&rule, sizeof rule,
                                     json_integer((json_int_t)number)) == 0));
    put(self, " v%zu", number);
}

static void put_constant(writer *self, const json_t *value) {
    bool is_gemma = self->format->style == ARGUMENTS_GEMMA;
    if (json_is_string(value)) {
        put(self, "%s", is_gemma ? " CLOSE" : "");
        put_literal(self, string_of(value));
        put(self, "%s", is_gemma ? " CLOSE" : "");
    } else if (is_gemma && (json_is_array(value) || json_is_object(value))) {
        put_value(self, NULL);
    } else {
        char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
        check_memory(self, text != NULL);
        put_literal(self, slice_of(text ? text : ""));
        free(text);
    }
}

/* Returns false if the schema is no list of values or of other schemas. */
static bool put_alternatives(writer *self, const json_t *schema) {
    const json_t *only = json_object_get(schema, "const");
    const json_t *values = member_of(schema, "enum");
    bool has_values = json_array_size(values) > 0;
    const json_t *list = has_values                  ? values
                         : member_of(schema, "type") ? NULL
                                                     : schema_choices(schema);
    if (only) {
        put_constant(self, only);
    }
    for (size_t i = 0; !only && i < json_array_size(list); i++) {
        put(self, "%s", i > 0 ? " |" : "");
        (has_values ? put_constant : put_value)(self, json_array_get(list, i));
    }
    return only || list;
}

/* ---- Members ---- */

static void check_key(writer *self, slice key) {
    const char *reserved = self->format->style == ARGUMENTS_GEMMA ? "<>:,{}[]\"\n" : "<>\n";
    if (self->status == REINS_OK && (key.size == 0 || strcspn(key.bytes, reserved) < key.size)) {
        self->status = error_input(self->error,
                                   "tools: this model's calls can't spell the parameter \"%.*s\" "
                                   "of \"%s\"",
                                   EXCERPT(key.bytes, key.size), self->name);
    }
}

/* `key` is NULL for any. */
static void put_member(writer *self, const char *key, const json_t *schema) {
    const call_format *format = self->format;
    bool is_tagged = format->style == ARGUMENTS_TAGGED;
    put_pattern(self, is_tagged ? format->key_open : "");
    if (key) {
        check_key(self, slice_of(key));
        put_literal(self, slice_of(key));
    } else {
        put(self, " KEY");
    }
    put_pattern(self, is_tagged ? format->key_close : ":");
    if (is_tagged && schema_types(self->root, schema) & TYPE_TEXT) {
        put(self, " text SPACE?");
        return;
    }
    put_value(self, schema);
    if (is_tagged) {
        put(self, "%s CLOSE SPACE?", format->pads_values ? " \"\\n\"?" : "");
    }
}

/* Writes `mN_I` for each member, the required ones first, and returns how many those are. */
static size_t put_member_rules(writer *self, size_t number, const json_t *schema) {
    json_t *ordered = json_object();
    json_t *properties = member_of(schema, "properties");
    const json_t *required = member_of(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *key = string_of(json_array_get(required, i)).bytes;
        json_t *found = json_object_get(properties, key);
        check_memory(self, !found || json_object_set(ordered, key, found) == 0);
    }
    size_t count = json_object_size(ordered);
    check_memory(self, json_object_update_missing(ordered, properties) == 0);
    size_t index = 0;
    for (void *at = json_object_iter(ordered); at; at = json_object_iter_next(ordered, at)) {
        put(self, "m%zu_%zu:", number, index++);
        put_member(self, json_object_iter_key(at), json_object_iter_value(at));
        put(self, "\n");
    }
    json_decref(ordered);
    return MIN(count, MEMBER_BITS);
}

/* Writes `oN`: an object's members in any order, each at most once. */
static void put_members(writer *self, size_t number, const json_t *schema) {
    const char *comma = self->format->style == ARGUMENTS_GEMMA ? " \",\"" : "";
    const json_t *others = member_of(schema, "additionalProperties");
    size_t count = json_object_size(member_of(schema, "properties"));
    if (count == 0 && json_is_false(others)) {
        put(self, "o%zu: \"\"\n", number);
        return;
    }
    if (count == 0) {
        put(self, "o%zu: (m%zu (%s m%zu)*)?\nm%zu:", number, number, comma, number, number);
        put_member(self, NULL, json_is_object(others) ? others : NULL);
        put(self, "\n");
        return;
    }
    size_t required = put_member_rules(self, number, schema);
    put(self, "o%zu:%s", number, required == 0 ? " \"\" |" : "");
    for (size_t i = 0; i < count; i++) {
        put(self, "%s m%zu_%zu r%zu::0x%llx", i > 0 ? " |" : "", number, i, number,
            1ULL << MIN(i, MEMBER_BITS));
    }
    put(self, "\nr%zu::_: \"\"", number);
    if (required > 0) {
        put(self, " %%if is_ones([0:%zu])", required);
    }
    for (size_t i = 0; i < count; i++) {
        put(self, "\n  |%s m%zu_%zu r%zu::set_bit(%zu)", comma, number, i, number,
            MIN(i, MEMBER_BITS));
        if (i < MEMBER_BITS) {
            put(self, " %%if bit_clear(%zu)", i);
        }
    }
    put(self, "\n");
}

static void put_gemma_types(writer *self, size_t number, const json_t *schema, unsigned types) {
    static const char *const scalars[] = {"CLOSE text", NULL, "NUMBER", "\"true\" | \"false\"",
                                          "\"null\""};
    const char *bar = "";
    for (size_t bit = 0; bit < COUNT_OF(scalars); bit++) {
        if (scalars[bit] && (types >> bit & 1)) {
            put(self, "%s %s", bar, scalars[bit]);
            bar = " |";
        }
    }
    if (types & TYPE_ARRAY) {
        put(self, "%s \"[\" (", bar);
        put_value(self, member_of(schema, "items"));
        put(self, " (\",\"");
        put_value(self, member_of(schema, "items"));
        put(self, ")*)? \"]\"");
        bar = " |";
    }
    if (types & TYPE_OBJECT) {
        put(self, "%s \"{\" o%zu \"}\"\n", bar, number);
        put_members(self, number, schema);
    }
}

static void put_value_rule(writer *self, size_t number, const json_t *schema) {
    unsigned types = schema_types(self->root, schema);
    bool is_tagged = self->format->style == ARGUMENTS_TAGGED;
    put(self, "v%zu:", number);
    if (is_tagged ? !(types & TYPE_STRING) : !(types & (TYPE_STRING | TYPE_ARRAY | TYPE_OBJECT))) {
        put_json(self, schema);
        /* Some templates write a boolean as Python does, and so teach it to the model. */
        if (is_tagged && types == TYPE_BOOLEAN && json_object_size(schema) == 1) {
            put(self, " | \"True\" | \"False\"");
        }
    } else if (!put_alternatives(self, schema)) {
        put_gemma_types(self, number, schema, types);
    }
    put(self, "\n");
}

/* ---- Calls ---- */

static void put_tool(writer *self, size_t index, const json_t *tool) {
    self->root = member_of(tool, "parameters");
    self->lenient = !json_is_true(member_of(tool, "strict"));
    put(self, "tool%zu:", index);
    put_literal(self, slice_of(self->name));
    put(self, " after_name");
    if (self->format->style == ARGUMENTS_JSON) {
        put_json(self, self->root);
        put(self, "\n");
        return;
    }
    /* The arguments take a number, though they are no value. */
    size_t number = self->values.count;
    check_memory(self, array_push(&self->values, (value_rule){0}));
    bool has_braces = self->format->style == ARGUMENTS_GEMMA;
    put(self, "%s o%zu%s\n", has_braces ? " \"{\"" : "", number, has_braces ? " \"}\"" : "");
    put_members(self, number, schema_resolve(self->root, self->root));
    while (++number < self->values.count && self->status == REINS_OK) {
        put_value_rule(self, number, self->values.at[number].schema);
    }
}

static void put_frame(writer *self, const call_rules *rules) {
    const call_format *format = self->format;
    put(self, "calls:");
    if (rules->markup->boundary) {
        put_literal(self, slice_of(rules->markup->boundary));
        put(self, "?");
    }
    for (size_t i = 0; i < OPENINGS_MAX && format->openings[i].tag; i++) {
        put(self, "%s", i > 0 ? " |" : " (");
        put_literal(self, slice_of(format->openings[i].tag));
        put_pattern(self, format->openings[i].rest);
    }
    put(self, ") tool closing");
    if (rules->several && format->between) {
        put(self, " (");
        put_pattern(self, format->between);
        put(self, " tool closing)*");
    }
    put_pattern(self, format->end ? format->end : "");
    put(self, " SPACE?\n");
    put_spellings(self, "after_name", format->after_name);
    put_spellings(self, "closing", format->closing);
    /* A model that may write any white space can go on doing so for ever. */
    put(self, "SPACE: /[ \\n\\t]{1,12}/\nID: /[A-Za-z0-9]{9}/\nKEY: /[A-Za-z0-9_.-]+/\n"
              "NUMBER: /-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][+-]?[0-9]+)?/\n");
    if (format->value_close) {
        put(self, "CLOSE:");
        put_literal(self, slice_of(format->value_close));
        put(self, "\ntext[lazy]: /(?s:.*)/ CLOSE\n");
    }
}

static void put_answer(writer *self, slice schema) {
    char *text = NULL;
    reins_error cause;
    if (schema_prepare(schema, &text, &cause) != REINS_OK) {
        self->status = error_set(self->error, cause.status, "response_format: %s", cause.message);
        return;
    }
    put(self, "answer: %%json ");
    put_bytes(self, slice_of(text));
    put(self, "\n");
    free(text);
}

reins_status call_grammar_write(const call_rules *rules, buffer *out, reins_error *error) {
    writer self = {.format = &rules->markup->calls, .out = out, .error = error};
    if (rules->tools->choice == CHOICE_NONE) {
        put(&self, "start: \".\" // which no call starts with\n");
        return self.status;
    }
    put(&self, "start: calls%s\n", rules->answer_schema.size > 0 ? " | answer" : "");
    if (rules->answer_schema.size > 0) {
        put_answer(&self, rules->answer_schema);
    }
    put_frame(&self, rules);
    json_t *tools = rules->tools->callable;
    for (size_t i = 0; i < json_object_size(tools); i++) {
        put(&self, "%s tool%zu", i > 0 ? " |" : "tool:", i);
    }
    put(&self, "\n");
    self.numbers = json_object();
    size_t index = 0;
    for (void *at = json_object_iter(tools); at; at = json_object_iter_next(tools, at)) {
        self.name = json_object_iter_key(at);
        put_tool(&self, index++, json_object_iter_value(at));
    }
    json_decref(self.numbers);
    array_free(&self.values);
    return self.status;
}
