#include "request/list_skim.h"

#include "core/slice.h"

#include <jansson.h>

static void skip_spaces(slice *rest) {
    size_t size = 0;
    while (size < rest->size && (rest->bytes[size] == ' ' || rest->bytes[size] == '\n' ||
                                 rest->bytes[size] == '\t' || rest->bytes[size] == '\r')) {
        size++;
    }
    *rest = slice_from(*rest, size);
}

static bool take(slice *rest, char wanted) {
    skip_spaces(rest);
    bool found = rest->size > 0 && rest->bytes[0] == wanted;
    *rest = slice_from(*rest, found);
    return found;
}

static bool take_digits(slice *rest) {
    size_t size = 0;
    while (size < rest->size && rest->bytes[size] >= '0' && rest->bytes[size] <= '9') {
        size++;
    }
    *rest = slice_from(*rest, size);
    return size > 0;
}

static bool take_number(slice *rest) {
    take(rest, '-');
    return take_digits(rest) && (!take(rest, '.') || take_digits(rest));
}

size_t list_skim_string(slice text, bool *is_plain) {
    size_t size = 0;
    while (size < text.size && text.bytes[size] != '"' && text.bytes[size] != '\\' &&
           (unsigned char)text.bytes[size] >= ' ') {
        size++;
    }
    *is_plain = size == text.size || text.bytes[size] == '"';
    /* Here each step waits for the byte before, which takes several times as long. */
    while (size < text.size && text.bytes[size] != '"') {
        size += text.bytes[size] == '\\' ? 2 : 1;
    }
    return size;
}

static bool take_string(slice *rest, string_list *entries) {
    if (!take(rest, '"')) {
        return false;
    }
    bool plain;
    size_t size = list_skim_string(*rest, &plain);
    if (size >= rest->size) {
        return false;
    }
    const char *text = rest->bytes;
    *rest = slice_from(*rest, size + 1);
    if (plain) {
        return string_list_add(entries, text, size);
    }
    json_t *string = json_loadb(text - 1, size + 2, JSON_DECODE_ANY, NULL);
    bool added =
        string && string_list_add(entries, json_string_value(string), json_string_length(string));
    json_decref(string);
    return added;
}

static bool take_entry(slice *rest, string_list *entries) {
    if (!take(rest, '[')) {
        return take_string(rest, entries);
    }
    return take_string(rest, entries) && (!take(rest, ',') || take_number(rest)) && take(rest, ']');
}

bool list_skim(slice json, string_list *entries) {
    bool fits = take(&json, '[') && take_entry(&json, entries);
    while (fits && take(&json, ',')) {
        fits = take_entry(&json, entries);
    }
    fits = fits && take(&json, ']');
    skip_spaces(&json);
    return fits && json.size == 0;
}
