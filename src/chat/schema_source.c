#include "chat/schema_source.h"

#include "core/error.h"
#include "core/slice.h"

#include <jansson.h>
#include <stdio.h>

enum { NESTING_MAX = 50 }; /* llguidance's JSON parser stops at 128 levels, and one may take two */

/* llguidance's time grows with the square of how many of these a schema has in all. */
static const struct {
    const char *keyword;
    size_t most;
} limits[] = {{"properties", 2500}, {"required", 2500}, {"patternProperties", 100}};

typedef struct {
    size_t counts[COUNT_OF(limits)];
    bool lenient;
    reins_error *error;
} reviewer;

/* Between two of JSON's tokens: a space, or a line break and an indent. A model that may write any
 * whitespace can go on doing so for ever. */
static const char whitespace[] = " |\\n{1,2}[ \\t]{0,40}";

typedef enum {
    PLAIN,         /* llguidance checks its value */
    SCHEMAS,       /* a schema, or a list of them */
    NAMED_SCHEMAS, /* an object of them */
    REFERENCE,     /* $ref */
    ANNOTATION,    /* constrains nothing */
    UNLESS_FALSE,  /* unsupported, but `false` constrains nothing */
    UNSUPPORTED,
} keyword_kind;

static const struct {
    keyword_kind kind;
    const char *names;
} keywords[] = {
    {PLAIN,
     "type enum const required minItems maxItems minProperties maxProperties minLength "
     "maxLength pattern format minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"},
    {SCHEMAS, "allOf anyOf oneOf items prefixItems additionalItems additionalProperties"},
    {NAMED_SCHEMAS, "properties patternProperties $defs definitions"},
    {REFERENCE, "$ref"},
    {ANNOTATION, "$schema $id id $anchor $comment title description default example examples "
                 "deprecated readOnly writeOnly contentMediaType contentEncoding discriminator"},
    {UNLESS_FALSE, "uniqueItems nullable"},
    {UNSUPPORTED, "not if then else contains minContains maxContains propertyNames dependencies "
                  "dependentRequired dependentSchemas unevaluatedItems unevaluatedProperties "
                  "contentSchema $dynamicRef $dynamicAnchor $recursiveRef $recursiveAnchor "
                  "$vocabulary x-guidance"},
};

/* Finds a keyword in any letter case. `*spelled` is then its right spelling. */
static bool find_keyword(slice name, keyword_kind *kind, slice *spelled) {
    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        for (slice rest = slice_of(keywords[i].names); slice_split(&rest, " ", spelled);) {
            if (slice_is_name(*spelled, name)) {
                *kind = keywords[i].kind;
                return true;
            }
        }
    }
    return false;
}

/* Where a subschema is. */
typedef struct {
    char pointer[200]; /* cut to fit */
    int depth;
} place;

static place inside(const place *outer, const char *key, const char *member) {
    place inner = {.depth = outer->depth + 1};
    int size = snprintf(inner.pointer, sizeof inner.pointer, "%s/%s%s%s", outer->pointer, key,
                        member ? "/" : "", member ? member : "");
    if (size < 0 || (size_t)size >= sizeof inner.pointer) {
        memcpy(inner.pointer + sizeof inner.pointer - sizeof "...", "...", sizeof "...");
    }
    return inner;
}

static reins_status classify(const char *key, const json_t *value, const place *at,
                             keyword_kind *kind, reins_error *error) {
    slice spelled;
    if (!find_keyword(slice_of(key), kind, &spelled)) {
        *kind = ANNOTATION;
        return slice_starts_with(slice_of(key), "x-")
                   ? REINS_OK
                   : error_input(error,
                                 "unknown keyword \"%.80s\" at %s; fields go under "
                                 "\"properties\", and notes of your own start with x-",
                                 key, at->pointer);
    }
    if (strlen(key) != spelled.size || memcmp(key, spelled.bytes, spelled.size) != 0) {
        return error_input(error, "unknown keyword \"%s\" at %s; did you mean \"%.*s\"?", key,
                           at->pointer, (int)spelled.size, spelled.bytes);
    }
    if (*kind == UNLESS_FALSE && json_is_false(value)) {
        *kind = ANNOTATION;
    } else if (*kind == UNLESS_FALSE || *kind == UNSUPPORTED) {
        return error_input(error, "\"%s\" at %s is not supported", key, at->pointer);
    }
    return REINS_OK;
}

static reins_status review_reference(const json_t *value, const place *at, reins_error *error) {
    const char *target = json_is_string(value) ? json_string_value(value) : "";
    if (strcmp(target, "#") != 0 && !slice_starts_with(slice_of(target), "#/")) {
        return error_input(error,
                           "\"$ref\" at %s must point into this schema, as "
                           "\"#/$defs/name\" does, not to \"%.80s\"",
                           at->pointer, target);
    }
    return REINS_OK;
}

static reins_status count_names(reviewer *self, const char *key, const json_t *value) {
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        if (strcmp(key, limits[i].keyword) == 0) {
            self->counts[i] += json_object_size(value) + json_array_size(value);
        }
        if (self->counts[i] > limits[i].most) {
            return error_input(self->error, "the schema has more than %zu \"%s\" in all",
                               limits[i].most, key);
        }
    }
    return REINS_OK;
}

// NOLINTBEGIN(misc-no-recursion): NESTING_MAX and jansson's own limit bound it

static reins_status review(reviewer *self, json_t *schema, place at);

static reins_status review_list(reviewer *self, const char *key, json_t *value, const place *at) {
    if (!json_is_array(value)) {
        return review(self, value, inside(at, key, NULL));
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        char index[24];
        (void)snprintf(index, sizeof index, "%zu", i);
        TRY(review(self, json_array_get(value, i), inside(at, key, index)));
    }
    return REINS_OK;
}

static reins_status review_named(reviewer *self, const char *key, json_t *value, const place *at) {
    if (!json_is_object(value)) {
        return error_input(self->error, "\"%s\" at %s must be an object", key, at->pointer);
    }
    const char *name;
    json_t *member;
    json_object_foreach(value, name, member) {
        TRY(review(self, member, inside(at, key, name)));
    }
    return REINS_OK;
}

/* llguidance holds numbers as doubles, and would round these in silence. */
static bool has_inexact_integer(json_t *value) {
    const json_int_t exact_max = (json_int_t)1 << 53;
    bool found = json_integer_value(value) > exact_max || json_integer_value(value) < -exact_max;
    for (size_t i = 0; i < json_array_size(value); i++) {
        found |= has_inexact_integer(json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        found |= has_inexact_integer(json_object_iter_value(at));
    }
    return found;
}

static reins_status review_value(reviewer *self, keyword_kind kind, const char *key, json_t *value,
                                 const place *at) {
    switch (kind) {
    case SCHEMAS:
        return review_list(self, key, value, at);
    case NAMED_SCHEMAS:
        return review_named(self, key, value, at);
    case REFERENCE:
        return review_reference(value, at, self->error);
    default:
        return has_inexact_integer(value)
                   ? error_input(self->error, "\"%s\" at %s has an integer beyond 2^53", key,
                                 at->pointer)
                   : REINS_OK;
    }
}

/* What generators of schemas really write, and llguidance would refuse. */
static bool is_unenforceable(const char *key, json_t *value, const place *at) {
    static const char *const assertions[] = {"(?=", "(?!", "(?<=", "(?<!", "\\b", "\\B"};
    keyword_kind kind;
    if (classify(key, value, at, &kind, NULL) != REINS_OK) {
        return true;
    }
    bool is_pattern = strcmp(key, "pattern") == 0 && json_is_string(value);
    for (size_t i = 0; is_pattern && i < COUNT_OF(assertions); i++) {
        if (strstr(json_string_value(value), assertions[i])) {
            return true;
        }
    }
    return (kind == REFERENCE && review_reference(value, at, NULL) != REINS_OK) ||
           (kind == PLAIN && has_inexact_integer(value)) ||
           (strcmp(key, "required") == 0 && !json_is_array(value)) ||
           (kind != PLAIN && json_is_null(value));
}

static reins_status review(reviewer *self, json_t *schema, place at) {
    if (!json_is_object(schema) && !json_is_boolean(schema)) {
        return error_input(self->error, "%s must be an object, such as {\"type\": \"string\"}",
                           at.depth > 0 ? at.pointer : "the schema");
    }
    if (at.depth > NESTING_MAX) {
        return error_input(self->error, "the schema nests more than %d deep", NESTING_MAX);
    }
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(schema, next, key, value) {
        keyword_kind kind = ANNOTATION;
        if (!self->lenient || !is_unenforceable(key, value, &at)) {
            TRY(classify(key, value, &at, &kind, self->error));
            TRY(count_names(self, key, value));
        }
        if (kind == ANNOTATION) {
            json_object_del(schema, key);
        } else {
            TRY(review_value(self, kind, key, value, &at));
        }
    }
    return REINS_OK;
}

// NOLINTEND(misc-no-recursion)

reins_status schema_review(json_t *schema, bool lenient, reins_error *error) {
    TRY(review(&(reviewer){.lenient = lenient, .error = error}, schema, (place){"#", 0}));
    return json_is_false(schema) ? error_input(error, "nothing satisfies `false`") : REINS_OK;
}

char *schema_dump(const json_t *reviewed, bool lenient) {
    json_t *whole = json_pack("{s{ss sb sb}}", "x-guidance", "whitespace_pattern", whitespace,
                              "lenient", lenient, "coerce_one_of", lenient);
    bool merged =
        whole && (!json_is_object(reviewed) || json_object_update(whole, (json_t *)reviewed) == 0);
    char *text = merged ? json_dumps(whole, JSON_COMPACT) : NULL;
    json_decref(whole);
    return text;
}

reins_status schema_prepare(slice source, char **prepared, reins_error *error) {
    if (source.size > SCHEMA_BYTES_MAX) {
        return error_input(error, "the schema is larger than %d MiB", SCHEMA_BYTES_MAX >> 20);
    }
    json_error_t problem;
    json_t *schema =
        json_loadb(source.bytes, source.size, JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &problem);
    if (!schema) {
        error_write(error, REINS_ERROR_INPUT, MAX(problem.line, 1), MAX(problem.column, 1),
                    "the schema is not valid JSON: %s", problem.text);
        return REINS_ERROR_INPUT;
    }
    reins_status status = schema_review(schema, false, error);
    if (status == REINS_OK) {
        *prepared = schema_dump(schema, false);
        status = *prepared ? REINS_OK : error_memory(error);
    }
    json_decref(schema);
    return status;
}
