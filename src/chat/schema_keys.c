#include "chat/schema_keys.h"

#include "chat/json_text.h"
#include "core/slice.h"

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the value, which jansson's parser has bounded */
static bool add_keys(json_t *value, bool are_keys, string_list *keys) {
    bool fits = true;
    for (size_t i = 0; fits && i < json_array_size(value); i++) {
        fits = add_keys(json_array_get(value, i), false, keys);
    }
    for (void *at = json_object_iter(value); fits && at; at = json_object_iter_next(value, at)) {
        slice name = {json_object_iter_key(at), json_object_iter_key_len(at)};
        fits = (!are_keys || string_list_add(keys, name.bytes, name.size)) &&
               add_keys(json_object_iter_value(at),
                        !are_keys && strcmp(name.bytes, "properties") == 0, keys);
    }
    return fits;
}

bool schema_keys_list(slice description, string_list *keys) {
    slice tools = description;
    slice_split(&description, "\n", &tools);
    slice parts[] = {tools, description};
    bool fits = true;
    for (size_t i = 0; fits && i < COUNT_OF(parts); i++) {
        json_t *value = json_text_read(parts[i], 0, NULL);
        fits = add_keys(value, false, keys);
        json_decref(value);
    }
    return fits;
}
