/* Reading and writing the members of JSON objects. A null member counts as a missing one. */
#ifndef REINS_CHAT_FIELDS_H
#define REINS_CHAT_FIELDS_H

#include "core/slice.h"

#include <jansson.h>

/* NULL if it is missing or null, or `object` is none. */
static inline json_t *member_of(const json_t *object, const char *key) {
    json_t *found = json_object_get(object, key);
    return json_is_null(found) ? NULL : found;
}

/* Empty for anything but a string. */
static inline slice string_of(const json_t *value) {
    return json_is_string(value) ? (slice){json_string_value(value), json_string_length(value)}
                                 : (slice){"", 0};
}

/* Its `bytes` are NULL for anything but a string. */
static inline slice optional_string(const json_t *value) {
    return (slice){json_string_value(value), json_string_length(value)};
}

static inline bool text_is(slice text, const char *other) {
    return text.bytes && text.size == strlen(other) && slice_starts_with(text, other);
}

static inline bool string_is(const json_t *value, const char *text) {
    return text_is(optional_string(value), text);
}

/* For an object that serves as a map from other values, by their address. The second takes over
 * `value`, and returns false if memory runs out. */
static inline json_t *address_map_get(const json_t *map, const void *address) {
    return json_object_getn(map, (const char *)&address, sizeof address);
}

static inline bool address_map_set(json_t *map, const void *address, json_t *value) {
    return json_object_setn_new_nocheck(map, (const char *)&address, sizeof address, value) == 0;
}

/* These return false if memory runs out. */
static inline bool set_string(json_t *object, const char *key, slice text) {
    return json_object_set_new(object, key,
                               json_stringn(text.bytes ? text.bytes : "", text.size)) == 0;
}

static inline bool set_optional(json_t *object, const char *key, slice text) {
    return !text.bytes || set_string(object, key, text);
}

/* A shallow copy of an object; for anything else, a new empty one. NULL if memory runs out. */
static inline json_t *object_copy(const json_t *object) {
    return json_is_object(object) ? json_copy((json_t *)object) : json_object();
}

/* Returns `object` with the members of `more` over its own, and releases `more`. If either is NULL
 * or memory runs out, it releases both and returns NULL. */
static inline json_t *object_with(json_t *object, json_t *more) {
    if (json_object_update_new(object, more) != 0) {
        json_decref(object);
        return NULL;
    }
    return object;
}

#endif
