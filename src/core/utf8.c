#include "core/utf8.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

/* Decodes the character at `bytes`, and returns its size, or a negative number if it is invalid. */
static ptrdiff_t read_character(const char *bytes, size_t size, int32_t *character) {
    return utf8proc_iterate((const uint8_t *)bytes, (ptrdiff_t)size, character);
}

/* Whether some character starts with these bytes. The second byte decides: any continuation bytes
 * will do after it. */
static bool can_finish(const uint8_t *bytes, size_t count) {
    uint8_t padded[UTF8_MAX] = {0, bytes[0] == 0xED || bytes[0] == 0xF4 ? 0x80 : 0xA0, 0x80, 0x80};
    memcpy(padded, bytes, count);
    int32_t character;
    return read_character((const char *)padded, UTF8_MAX, &character) > (ptrdiff_t)count;
}

int utf8_feed(utf8_decoder *decoder, uint8_t byte, int32_t characters[2]) {
    int written = 0;
    if (decoder->count > 0) {
        uint8_t bytes[UTF8_MAX];
        size_t count = decoder->count;
        memcpy(bytes, decoder->bytes, sizeof decoder->bytes);
        bytes[count++] = byte;
        if (count < UTF8_MAX && can_finish(bytes, count)) {
            decoder->bytes[decoder->count++] = byte;
            return 0;
        }
        *decoder = (utf8_decoder){0};
        if (read_character((const char *)bytes, count, characters) > 0) {
            return 1;
        }
        characters[written++] = UTF8_REPLACEMENT;
    }
    if (byte < 0x80) {
        characters[written++] = byte;
    } else if (can_finish(&byte, 1)) {
        decoder->bytes[decoder->count++] = byte;
    } else {
        characters[written++] = UTF8_REPLACEMENT;
    }
    return written;
}

bool utf8_flush(utf8_decoder *decoder) {
    bool unfinished = decoder->count > 0;
    *decoder = (utf8_decoder){0};
    return unfinished;
}

bool utf8_append(buffer *to, utf8_decoder *decoder, slice bytes, bool flush) {
    /* At worst every byte, and the unfinished character before them, turns into 3. */
    if (!array_room(to, 3 * bytes.size + UTF8_MAX + 1)) {
        return false;
    }
    for (size_t i = 0; i < bytes.size; i++) {
        int32_t characters[2];
        int count = utf8_feed(decoder, (uint8_t)bytes.bytes[i], characters);
        for (int c = 0; c < count; c++) {
            to->count += utf8_encode(characters[c], to->at + to->count);
        }
    }
    if (flush && utf8_flush(decoder)) {
        to->count += utf8_encode(UTF8_REPLACEMENT, to->at + to->count);
    }
    return true;
}

size_t utf8_valid_prefix(const char *bytes, size_t size) {
    size_t at = 0;
    while (at < size) {
        uint64_t eight = UINT64_MAX;
        if (size - at >= sizeof eight) {
            memcpy(&eight, bytes + at, sizeof eight);
        }
        if (!(eight & 0x8080808080808080U)) {
            at += sizeof eight;
            continue;
        }
        int32_t character;
        ptrdiff_t step = bytes[at] & 0x80 ? read_character(bytes + at, size - at, &character) : 1;
        if (step < 0) {
            break;
        }
        at += (size_t)step;
    }
    return at;
}

int32_t utf8_next(const char *bytes, size_t *offset) {
    int32_t character = (uint8_t)bytes[*offset];
    *offset += character < 0x80 ? 1 : (size_t)read_character(bytes + *offset, UTF8_MAX, &character);
    return character;
}

int32_t utf8_previous(const char *bytes, size_t *offset) {
    do {
        --*offset;
    } while ((bytes[*offset] & 0xC0) == 0x80);
    size_t start = *offset;
    return utf8_next(bytes, &start);
}

size_t utf8_encode(int32_t character, char out[UTF8_MAX]) {
    return (size_t)utf8proc_encode_char(character, (uint8_t *)out);
}

size_t utf8_length(const char *bytes, size_t size) {
    size_t length = 0;
    for (size_t i = 0; i < size; i++) {
        length += (bytes[i] & 0xC0) != 0x80;
    }
    return length;
}

void utf8_printable(const char *bytes, size_t size, char *out, size_t capacity) {
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        int32_t character;
        ptrdiff_t step = read_character(bytes + at, size - at, &character);
        char shown[8] = {0};
        if (step > 0 && utf8proc_category(character) != UTF8PROC_CATEGORY_CC) {
            memcpy(shown, bytes + at, (size_t)step);
        } else {
            const char *named = character == '\n'   ? "\\n"
                                : character == '\r' ? "\\r"
                                : character == '\t' ? "\\t"
                                                    : NULL;
            step = 1;
            (void)(named ? snprintf(shown, sizeof shown, "%s", named)
                         : snprintf(shown, sizeof shown, "\\x%02X", (uint8_t)bytes[at]));
        }
        size_t length = strlen(shown);
        if (written + length >= capacity) {
            break;
        }
        memcpy(out + written, shown, length + 1);
        written += length;
        at += (size_t)step;
    }
    out[written] = '\0';
}
