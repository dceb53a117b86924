/* Members of a request, which clients leave out and set to null to the same effect. */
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

static inline bool string_is(const json_t *value, const char *text) {
    return json_is_string(value) && json_string_length(value) == strlen(text) &&
           strcmp(json_string_value(value), text) == 0;
}

#endif
