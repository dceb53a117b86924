#include "chat/schema_types.h"

#include "chat/fields.h"

/* References can form a cycle, or a tree far larger than the schema. Past these, anything goes. */
enum { HOPS_MAX = 16, VISITS_MAX = 256 };

static const json_t *follow_step(const json_t *from, slice step) {
    char key[256];
    size_t size = 0;
    for (size_t i = 0; i < step.size && size + 1 < sizeof key; i++) {
        bool is_escape = step.bytes[i] == '~' && i + 1 < step.size;
        key[size++] = (char)(!is_escape ? step.bytes[i] : step.bytes[++i] == '1' ? '/' : '~');
    }
    key[size] = '\0';
    return json_is_array(from) ? json_array_get(from, strtoul(key, NULL, 10))
                               : json_object_get(from, key);
}

const json_t *schema_resolve(const json_t *root, const json_t *schema) {
    for (int hops = 0; hops < HOPS_MAX; hops++) {
        const json_t *all = member_of(schema, "allOf");
        slice pointer = string_of(member_of(schema, "$ref"));
        if (pointer.size > 0) {
            schema = root;
            pointer = slice_from(pointer, MIN(pointer.size, strlen("#/")));
            for (slice step; slice_split(&pointer, "/", &step);) {
                schema = follow_step(schema, step);
            }
        } else if (json_array_size(all) == 1 && json_object_size(schema) == 1) {
            schema = json_array_get(all, 0);
        } else {
            return schema;
        }
    }
    return NULL;
}

const json_t *schema_choices(const json_t *schema) {
    const json_t *choices = member_of(schema, "anyOf");
    choices = choices ? choices : member_of(schema, "oneOf");
    return json_array_size(choices) > 0 ? choices : NULL;
}

unsigned type_of_value(const json_t *value) {
    return json_is_string(value)    ? TYPE_WORDS
           : json_is_number(value)  ? TYPE_NUMBER
           : json_is_boolean(value) ? TYPE_BOOLEAN
           : json_is_null(value)    ? TYPE_NULL
           : json_is_array(value)   ? TYPE_ARRAY
                                    : TYPE_OBJECT;
}

static unsigned type_named(const json_t *name) {
    static const struct {
        const char *name;
        unsigned type;
    } types[] = {{"string", TYPE_TEXT},     {"integer", TYPE_NUMBER}, {"number", TYPE_NUMBER},
                 {"boolean", TYPE_BOOLEAN}, {"null", TYPE_NULL},      {"array", TYPE_ARRAY},
                 {"object", TYPE_OBJECT}};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (string_is(name, types[i].name)) {
            return types[i].type;
        }
    }
    return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): VISITS_MAX bounds it
static unsigned types_of(const json_t *root, const json_t *schema, int *visits) {
    schema = ++*visits <= VISITS_MAX ? schema_resolve(root, schema) : NULL;
    const json_t *only = json_object_get(schema, "const");
    const json_t *values = member_of(schema, "enum");
    const json_t *names = member_of(schema, "type");
    const json_t *choices = schema_choices(schema);
    unsigned types = only ? type_of_value(only) : 0;
    for (size_t i = 0; i < json_array_size(values); i++) {
        types |= type_of_value(json_array_get(values, i));
    }
    if (types != 0) {
        return types;
    }
    types = type_named(names);
    for (size_t i = 0; i < json_array_size(names); i++) {
        types |= type_named(json_array_get(names, i));
    }
    for (size_t i = 0; !names && i < json_array_size(choices) && types != TYPE_ANY; i++) {
        types |= types_of(root, json_array_get(choices, i), visits);
    }
    return types != 0 ? types : member_of(schema, "properties") ? TYPE_OBJECT : TYPE_ANY;
}

unsigned schema_types(const json_t *root, const json_t *schema) {
    return types_of(root, schema, &(int){0});
}
