/* What a JSON schema says of a value's type, for formats of tool calls that don't write JSON. */
#ifndef REINS_SCHEMA_TYPES_H
#define REINS_SCHEMA_TYPES_H

#include <jansson.h>

enum {
    TYPE_TEXT = 1 << 0,  /* any string */
    TYPE_WORDS = 1 << 1, /* strings from a list */
    TYPE_NUMBER = 1 << 2,
    TYPE_BOOLEAN = 1 << 3,
    TYPE_NULL = 1 << 4,
    TYPE_ARRAY = 1 << 5,
    TYPE_OBJECT = 1 << 6,
    TYPE_STRING = TYPE_TEXT | TYPE_WORDS,
    TYPE_ANY = (1 << 7) - 1,
};

/* In these, `schema` is part of `root`, or NULL for one that allows anything. */
unsigned schema_types(const json_t *root, const json_t *schema);

/* What `$ref`, or an `allOf` of one, stands for; else the schema itself. */
const json_t *schema_resolve(const json_t *root, const json_t *schema);

/* Its `anyOf` or `oneOf`, or NULL. */
const json_t *schema_choices(const json_t *schema);

unsigned type_of_value(const json_t *value);

#endif
