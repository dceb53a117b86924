#include "chat/json_text.h"

#include "core/slice.h"

#include <ctype.h>

enum { ESCAPE_SIZE = 6, INTEGER_DIGITS_MAX = 19 };

/* Whether the text starts with an escape from \uD000 on whose second digit is one of these. */
static bool starts_with_surrogate(slice text, const char *digits) {
    return text.size >= ESCAPE_SIZE && slice_starts_with(text, "\\u") &&
           tolower((unsigned char)text.bytes[2]) == 'd' && text.bytes[3] != '\0' &&
           strchr(digits, tolower((unsigned char)text.bytes[3]));
}

/* Each takes what the text starts with, appends it mended, and returns its size; 0 if memory runs
 * out. */
static size_t mend_escape(slice text, buffer *out) {
    bool is_pair = starts_with_surrogate(text, "89ab") &&
                   starts_with_surrogate(slice_from(text, ESCAPE_SIZE), "cdef");
    if (!is_pair && starts_with_surrogate(text, "89abcdef")) {
        return buffer_append(out, "\\ufffd", ESCAPE_SIZE) ? ESCAPE_SIZE : 0;
    }
    size_t size = is_pair ? 2 * (size_t)ESCAPE_SIZE : MIN(text.size, 2);
    return buffer_append(out, text.bytes, size) ? size : 0;
}

static size_t mend_number(slice text, buffer *out) {
    size_t size = 0;
    bool is_integer = true;
    for (; size < text.size && text.bytes[size] && strchr("0123456789.eE+-", text.bytes[size]);
         size++) {
        is_integer &= isdigit((unsigned char)text.bytes[size]) != 0;
    }
    bool is_large =
        size > INTEGER_DIGITS_MAX ||
        (size == INTEGER_DIGITS_MAX && memcmp(text.bytes, "9223372036854775807", size) > 0);
    return buffer_append(out, text.bytes, size) &&
                   buffer_append(out, ".0", is_integer && is_large ? 2 : 0)
               ? size
               : 0;
}

bool json_text_mend(slice text, buffer *out) {
    bool in_string = false;
    for (size_t size = 1; text.size > 0; text = slice_from(text, size)) {
        char byte = text.bytes[0];
        in_string ^= byte == '"';
        size = in_string && byte == '\\'                    ? mend_escape(text, out)
               : !in_string && isdigit((unsigned char)byte) ? mend_number(text, out)
                                                            : buffer_append(out, &byte, 1);
        if (size == 0) {
            return false;
        }
    }
    return true;
}

json_t *json_text_read(slice text, size_t flags, json_error_t *fault) {
    flags |= JSON_DECODE_ANY | JSON_ALLOW_NUL;
    text = text.bytes ? text : slice_of("");
    json_t *value = json_loadb(text.bytes, text.size, flags, fault);
    buffer mended = {0};
    if (!value && json_text_mend(text, &mended) && mended.count > 0) {
        value = json_loadb(mended.at, mended.count, flags, fault);
    }
    array_free(&mended);
    return value;
}

/* ---- JSON that was cut off ---- */

/* Reads the text with its open string and brackets closed. */
static json_t *read_closed(slice text) {
    buffer closers = {0};
    bool in_string = false;
    bool fits = true;
    for (size_t i = 0; fits && i < text.size; i++) {
        char byte = text.bytes[i];
        i += in_string && byte == '\\';
        in_string ^= byte == '"';
        closers.count -= !in_string && (byte == '}' || byte == ']') && closers.count > 0;
        fits = in_string || (byte != '{' && byte != '[') ||
               buffer_append(&closers, byte == '{' ? "}" : "]", 1);
    }
    buffer whole = {0};
    fits = fits && buffer_append(&whole, text.bytes, text.size) &&
           buffer_append(&whole, "\"", in_string);
    while (fits && closers.count > 0) {
        fits = buffer_append(&whole, &closers.at[--closers.count], 1);
    }
    json_t *value = fits ? json_text_read((slice){whole.at, whole.count}, 0, NULL) : NULL;
    array_free(&closers);
    array_free(&whole);
    return value;
}

/* Up to the last comma, or through the last opening bracket. */
static slice without_last_member(slice text) {
    size_t size = 0;
    bool in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        char byte = text.bytes[i];
        i += in_string && byte == '\\';
        in_string ^= byte == '"';
        size = in_string ? size : byte == ',' ? i : byte == '{' || byte == '[' ? i + 1 : size;
    }
    return (slice){text.bytes, size};
}

json_t *json_text_read_cut(slice text) {
    if (!slice_starts_with(slice_strip_start(text), "{")) {
        return NULL;
    }
    json_t *value = read_closed(text);
    slice escape = slice_after_last(text, slice_of("\\"));
    if (!value && escape.bytes && escape.size < ESCAPE_SIZE) {
        value = read_closed((slice){text.bytes, text.size - escape.size - 1});
    }
    return value ? value : read_closed(without_last_member(text));
}
