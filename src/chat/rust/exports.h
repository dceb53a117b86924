/* What src/ffi.rs exports. */
#ifndef REINS_RUST_EXPORTS_H
#define REINS_RUST_EXPORTS_H

#include "core/array.h"
#include "core/cancel.h"

#include <stdint.h>

/* In place of a line: the machine is short of something, and the input may be fine. */
enum { FAULT_IS_OURS = -1 };

/* Called on the caller's thread, with bytes that last until the call returns. */
typedef struct {
    void *user;
    void (*text)(void *user, slice text);
    void (*fault)(void *user, int32_t line, slice message); /* `line` is 0 for none */
} rust_reply;

/* What Rust has allocated on this thread, less what it has freed there. */
size_t rust_bytes_held(void);

/* ---- Templates ---- */

typedef struct jinja jinja;

/* Returns NULL after a call to `fault`. */
jinja *jinja_compile(slice source, const rust_reply *reply);

/* `context` is a JSON object. Calls either `text` or `fault`, once. */
void jinja_render(const jinja *self, slice context, cancel_check cancel, const rust_reply *reply);

/* Accepts NULL. */
void jinja_free(jinja *self);

/* ---- Schemas ---- */

/* Immutable: any number of threads may use it at once. */
typedef struct validator validator;

/* `schema` is of draft 2020-12, and its "properties" are named "0", "1" and so on. Returns NULL
 * after a call to `fault`. */
validator *validator_new(slice schema, const rust_reply *reply);

/* Whether the text is JSON that is valid for the property of that number. */
bool validator_accepts(const validator *self, uint32_t index, slice json);

/* Accepts NULL. */
void validator_free(validator *self);

/* From a regex that searches a string's characters to one that matches each way of writing such a
 * string between `quote`s, in JSON or in Python. A `quote` of 0 stands for text without escapes.
 * Calls either `text` or `fault`, once. Returns whether the result is exact; if not, it matches
 * more. */
bool regex_respell(slice regex, char quote, bool is_python, const rust_reply *reply);

/* ---- Images ---- */

/* Decodes an image file, or its base64. Either sets `size` to the width and height and then calls
 * `text` with three bytes for each pixel, or calls `fault`. */
void picture_decode(slice data, bool is_base64, uint64_t pixels_max, uint32_t size[2],
                    const rust_reply *reply);

#endif
