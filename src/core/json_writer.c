#include "core/json_writer.h"

#include "core/number.h"
#include "core/utf8.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static void put(json_writer *self, const char *text) {
    self->failed |= !buffer_append(self->text, text, strlen(text));
}

static void put_key(json_writer *self, const char *key) {
    put(self, self->needs_comma ? ", " : "");
    self->needs_comma = true;
    if (key) {
        put(self, "\"");
        put(self, key);
        put(self, "\": ");
    }
}

static void put_character(json_writer *self, int32_t character) {
    char text[16] = {0};
    if (character == '"' || character == '\\' || character == '\n') {
        (void)snprintf(text, sizeof text, "\\%c", character == '\n' ? 'n' : character);
    } else if (character < 0x20 || (character >= 0x7F && character < 0xA0) || character == 0x2028 ||
               character == 0x2029) {
        /* Beyond what JSON asks, so that no terminal acts on a line and no reader splits it. */
        (void)snprintf(text, sizeof text, "\\u%04x", (unsigned)character);
    } else {
        utf8_encode(character, text);
    }
    put(self, text);
}

json_writer writer_start(buffer *text) {
    text->count = 0;
    return (json_writer){.text = text};
}

void writer_open(json_writer *self, const char *key, char bracket) {
    put_key(self, key);
    put(self, (char[]){bracket, '\0'});
    self->needs_comma = false;
}

void writer_close(json_writer *self, char bracket) {
    put(self, (char[]){bracket, '\0'});
    self->needs_comma = true;
}

void writer_text(json_writer *self, const char *key, slice value) {
    put_key(self, key);
    put(self, "\"");
    utf8_decoder decoder = {0};
    for (size_t i = 0; i < value.size; i++) {
        int32_t characters[2];
        int count = utf8_feed(&decoder, (uint8_t)value.bytes[i], characters);
        for (int c = 0; c < count; c++) {
            put_character(self, characters[c]);
        }
    }
    put(self, utf8_flush(&decoder) ? "\uFFFD\"" : "\"");
}

void writer_number(json_writer *self, const char *key, double value) {
    char text[NUMBER_TEXT_MAX];
    put_key(self, key);
    put(self, isfinite(value) ? number_format(value, text) : "null");
}

void writer_boolean(json_writer *self, const char *key, bool value) {
    put_key(self, key);
    put(self, value ? "true" : "false");
}
