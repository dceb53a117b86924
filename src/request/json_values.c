#include "request/json_values.h"

#include "core/utf8.h"

static int append_part(const char *bytes, size_t size, void *to) {
    return buffer_append(to, bytes, size) ? 0 : -1;
}

static bool append_with(buffer *to, json_t *value, size_t flags) {
    bool appended = value && json_dump_callback(value, append_part, to, JSON_COMPACT | flags) == 0;
    json_decref(value);
    return appended;
}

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

json_t *json_of_tokens(const token_list *tokens) {
    json_t *ids = json_array();
    for (size_t i = 0; i < tokens->count; i++) {
        json_array_append_new(ids, json_integer(tokens->at[i]));
    }
    return ids;
}

json_t *json_of_piece(slice bytes) {
    json_t *numbers = json_array();
    for (size_t i = 0; i < bytes.size; i++) {
        json_array_append_new(numbers, json_integer((uint8_t)bytes.bytes[i]));
    }
    return numbers;
}
