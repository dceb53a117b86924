/* Just enough JSON for the trace, so that libreins needs no JSON library. `key` is a plain name
 * inside an object, and NULL elsewhere. */
#ifndef REINS_JSON_WRITER_H
#define REINS_JSON_WRITER_H

#include "core/array.h"

typedef struct {
    buffer *text;
    bool needs_comma;
    bool failed; /* memory ran out at some point */
} json_writer;

/* Empties `text`. */
json_writer writer_start(buffer *text);

void writer_open(json_writer *self, const char *key, char bracket);
void writer_close(json_writer *self, char bracket);

/* Invalid bytes become U+FFFD. */
void writer_text(json_writer *self, const char *key, slice value);

/* An infinity becomes null. */
void writer_number(json_writer *self, const char *key, double value);
void writer_boolean(json_writer *self, const char *key, bool value);

#endif
