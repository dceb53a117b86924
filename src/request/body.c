#include "request/body.h"

#include "chat/fields.h"
#include "chat/json_text.h"
#include "core/error.h"
#include "core/utf8.h"
#include "request/list_skim.h"

#include <errno.h>
#include <math.h>

/* Two bytes of JSON can take jansson a hundred times as many, so the size is not limit enough. */
enum { VALUES_MAX = 2000000, CONTAINERS_MAX = 500000, MEMBERS_MAX = 1000 };

typedef struct {
    size_t values, containers;
    slice bans; /* the array of the last `banned_strings`, if there is one */
} outline;

/* Right for valid JSON, and harmless on any other, which the parser then refuses. */
static outline outline_of(slice text) {
    outline found = {0};
    const char *bans = NULL;
    bool is_named = false;
    for (size_t at = 0, depth = 0; at < text.size; at++) {
        char byte = text.bytes[at];
        if (byte == '"') {
            is_named = depth == 1 && slice_starts_with(slice_from(text, at), "\"banned_strings\"");
            at += 1 + list_skim_string(slice_from(text, at + 1), &(bool){false});
        } else if (byte == '[' || byte == '{') {
            bans = is_named && byte == '[' ? text.bytes + at : bans;
            is_named = false;
            found.containers++;
            depth++;
        } else if ((byte == ']' || byte == '}') && --depth == 1 && bans) {
            found.bans = (slice){bans, (size_t)(text.bytes + at + 1 - bans)};
            bans = NULL;
        } else if (byte == ',') {
            found.values++;
        }
    }
    return found;
}

size_t body_weight(slice text) {
    enum { COPIES_OF_TEXT = 8, VALUE_BYTES = 64, CONTAINER_BYTES = 256 };
    outline found = outline_of(text);
    return COPIES_OF_TEXT * text.size + VALUE_BYTES * found.values +
           CONTAINER_BYTES * found.containers;
}

/* Leaves `self` empty unless all is as usual. */
static void parse_around_bans(request_body *self, slice text, slice bans) {
    size_t before = (size_t)(bans.bytes - text.bytes) + 1;
    slice after = slice_from(text, before + bans.size - 2);
    buffer rest = {0};
    if (utf8_valid_prefix(bans.bytes, bans.size) == bans.size && list_skim(bans, &self->bans) &&
        buffer_append(&rest, text.bytes, before) && buffer_append(&rest, after.bytes, after.size)) {
        self->root = json_text_read((slice){rest.at, rest.count}, 0, NULL);
    }
    array_free(&rest);
    const json_t *emptied = json_object_get(self->root, "banned_strings");
    if (!json_is_array(emptied) || json_array_size(emptied) > 0) {
        body_free(self);
    }
}

reins_status body_parse(request_body *self, slice text, reins_error *error) {
    text = slice_from(text, slice_starts_with(text, "\xEF\xBB\xBF") ? 3 : 0);
    outline found = outline_of(text);
    if (found.values > VALUES_MAX || found.containers > CONTAINERS_MAX) {
        return error_input(error, "the JSON has more than %d values, or %d arrays and objects",
                           VALUES_MAX, CONTAINERS_MAX);
    }
    if (found.bans.size > 0) {
        parse_around_bans(self, text, found.bans);
    }
    json_error_t fault;
    errno = 0;
    if (!self->root && !(self->root = json_text_read(text, 0, &fault))) {
        if (errno == ENOMEM) { /* which jansson reports as a mistake in the text */
            return error_memory(error);
        }
        bool is_wide = memchr(text.bytes, '\0', MIN(text.size, 4)) != NULL;
        return error_input(error, "not valid JSON, at line %d, column %d: %s", fault.line,
                           fault.column, is_wide ? "it is UTF-16; send UTF-8" : fault.text);
    }
    if (!json_is_object(self->root)) {
        return error_input(error, "the JSON must be an object");
    }
    return json_object_size(self->root) > MEMBERS_MAX
               ? error_input(error, "the JSON has more than %d fields", MEMBERS_MAX)
               : REINS_OK;
}

void body_free(request_body *self) {
    json_decref(self->root);
    string_list_free(&self->bans);
    self->root = NULL;
}

reins_status body_switch(const json_t *object, const char *key, bool *value, reins_error *error) {
    const json_t *given = member_of(object, key);
    if (given && !json_is_boolean(given)) {
        return error_input(error, "%s must be true or false", key);
    }
    *value = given ? json_is_true(given) : *value;
    return REINS_OK;
}

reins_status body_integer(const json_t *object, const char *key, int32_t lowest, int32_t highest,
                          int32_t *value, reins_error *error) {
    const json_t *given = member_of(object, key);
    double number = json_number_value(given);
    if (given && (!json_is_number(given) || number != floor(number) || number < lowest ||
                  number > highest)) {
        return error_input(error, "%s must be a whole number from %d to %d", key, lowest, highest);
    }
    *value = given ? (int32_t)number : *value;
    return REINS_OK;
}
