/* What src/ffi.rs exports. Only chat/template.c calls it. */
#ifndef REINS_JINJA_H
#define REINS_JINJA_H

#include "core/array.h"

#include <stdint.h>

typedef struct jinja jinja;

/* Called on the caller's thread, with bytes that last until the call returns. */
typedef struct {
    void *user;
    void (*text)(void *user, slice text);
    void (*fault)(void *user, int32_t line, slice message); /* `line` is 0 for none */
} jinja_reply;

/* Returns NULL after a call to `fault`. */
jinja *jinja_compile(slice source, const jinja_reply *reply);

/* `context` is a JSON object. Calls either `text` or `fault`, once. */
void jinja_render(const jinja *self, slice context, const jinja_reply *reply);

/* Accepts NULL. */
void jinja_free(jinja *self);

#endif
