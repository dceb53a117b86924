#include "request/json_values.h"

#include "core/utf8.h"

#include <stdio.h>

static int append_part(const char *bytes, size_t size, void *to) {
    return buffer_append(to, bytes, size) ? 0 : -1;
}

/* A stand-in is a string of this byte, which no UTF-8 has, and then the JSON. */
#define WRITTEN_MARK "\xFF"

/* The bytes are NULL if it is no stand-in. */
static slice written_in(const json_t *value) {
    const char *text = json_string_value(value);
    return text && text[0] == WRITTEN_MARK[0] ? (slice){text + 1, json_string_length(value) - 1}
                                              : (slice){0};
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the value, which jansson's parser has bounded */

static bool holds_written(json_t *value) {
    bool found = written_in(value).bytes != NULL;
    for (size_t i = 0; !found && i < json_array_size(value); i++) {
        found = holds_written(json_array_get(value, i));
    }
    for (void *at = json_object_iter(value); !found && at; at = json_object_iter_next(value, at)) {
        found = holds_written(json_object_iter_value(at));
    }
    return found;
}

static bool append_with(buffer *to, json_t *value, size_t flags);

static bool write_array(buffer *to, json_t *array, size_t flags) {
    bool fits = buffer_append(to, "[", 1);
    for (size_t i = 0; fits && i < json_array_size(array); i++) {
        fits = buffer_append(to, ",", i > 0) &&
               append_with(to, json_incref(json_array_get(array, i)), flags);
    }
    return fits && buffer_append(to, "]", 1);
}

static bool write_object(buffer *to, json_t *object, size_t flags) {
    bool fits = buffer_append(to, "{", 1);
    void *first = json_object_iter(object);
    for (void *at = first; fits && at; at = json_object_iter_next(object, at)) {
        fits = buffer_append(to, ",", at != first) &&
               append_with(to, json_stringn(json_object_iter_key(at), json_object_iter_key_len(at)),
                           flags) &&
               buffer_append(to, ":", 1) &&
               append_with(to, json_incref(json_object_iter_value(at)), flags);
    }
    return fits && buffer_append(to, "}", 1);
}

static bool append_with(buffer *to, json_t *value, size_t flags) {
    slice written = written_in(value);
    bool fits = false;
    if (written.bytes) {
        fits = buffer_append(to, written.bytes, written.size);
    } else if (holds_written(value)) {
        fits = (json_is_array(value) ? write_array : write_object)(to, value, flags);
    } else if (value) {
        fits =
            json_dump_callback(value, append_part, to, JSON_COMPACT | JSON_ENCODE_ANY | flags) == 0;
    }
    json_decref(value);
    return fits;
}

/* NOLINTEND(misc-no-recursion) */

bool json_append(buffer *to, json_t *value) {
    return append_with(to, value, JSON_REAL_PRECISION(8));
}

bool json_append_exact(buffer *to, json_t *value) {
    return append_with(to, value, 0);
}

json_t *json_of_bytes(slice bytes) {
    buffer text = {0};
    json_t *string = utf8_append(&text, &(utf8_decoder){0}, bytes, true)
                         ? json_stringn_nocheck(text.at, text.count)
                         : NULL;
    array_free(&text);
    return string;
}

json_t *json_of_piece(slice bytes) {
    json_t *numbers = json_array();
    for (size_t i = 0; i < bytes.size; i++) {
        json_array_append_new(numbers, json_integer((uint8_t)bytes.bytes[i]));
    }
    return numbers;
}

/* ---- Written values ---- */

/* Frees the text, which starts with the mark. */
static json_t *stand_in_of(buffer *text, bool is_whole) {
    json_t *written = is_whole ? json_stringn_nocheck(text->at, text->count) : NULL;
    array_free(text);
    return written;
}

json_t *json_written_text(slice json) {
    buffer text = {0};
    return stand_in_of(&text, buffer_append(&text, WRITTEN_MARK, 1) &&
                                  buffer_append(&text, json.bytes, json.size));
}

json_t *json_written(json_t *value) {
    buffer text = {0};
    bool is_marked = buffer_append(&text, WRITTEN_MARK, 1);
    return stand_in_of(&text, json_append(&text, value) && is_marked);
}

json_t *json_written_read(const json_t *written) {
    slice json = written_in(written);
    return json_loadb(json.bytes, json.size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
}

static void begin_element(written_array *self) {
    self->has_failed |= self->text.count == 0 ? !buffer_append(&self->text, WRITTEN_MARK "[", 2)
                                              : !buffer_append(&self->text, ",", 1);
}

void written_array_add(written_array *self, json_t *value) {
    begin_element(self);
    self->has_failed |= !json_append(&self->text, value);
}

json_t *written_array_end(written_array *self) {
    if (self->text.count == 0) {
        begin_element(self);
    }
    return stand_in_of(&self->text, !self->has_failed && buffer_append(&self->text, "]", 1));
}

json_t *json_of_tokens(const token_list *tokens) {
    written_array ids = {0};
    for (size_t i = 0; i < tokens->count; i++) {
        char digits[sizeof "-2147483648"];
        int size = snprintf(digits, sizeof digits, "%d", tokens->at[i]);
        begin_element(&ids);
        ids.has_failed |= !buffer_append(&ids.text, digits, (size_t)size);
    }
    return written_array_end(&ids);
}
