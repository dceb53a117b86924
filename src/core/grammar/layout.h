/* Follows a text that may hold JSON, and learns how its writer sets white space. */
#ifndef REINS_GRAMMAR_LAYOUT_H
#define REINS_GRAMMAR_LAYOUT_H

#include "core/array.h"

enum { LAYOUT_DEPTH_MAX = 32 };

typedef struct {
    bool is_object, is_multiline;
    int indent;                 /* of its last line, or else the one that is expected */
    size_t key_start, key_size; /* in the text: its last key, or else the one that it is under */
} json_container;

typedef struct {
    buffer text;
    json_container open[LAYOUT_DEPTH_MAX + 1]; /* [0] stands for the outside */
    int depth;                                 /* may be more than is kept */
    bool in_string, is_escaped, is_key;
    size_t string_start;
    char last;          /* the last byte outside strings that is no white space; 0 for none */
    size_t blank_start; /* where the white space at the text's end starts */

    /* The writer's habits, as last seen. */
    bool spaces_colons, spaces_commas, breaks_objects, breaks_arrays, has_seen_array;
    char indent_byte;
    int indent_size; /* that a level adds */
} json_layout;

/* Starts again with no text, and the commonest habits. It is zeroed before its first use. */
void layout_reset(json_layout *self);

/* Returns false if memory runs out. */
bool layout_append(json_layout *self, slice text);

/* The key before the one that comes next; empty if there is none. */
slice layout_last_key(const json_layout *self);

static inline bool layout_starts_key(const json_layout *self) {
    return self->in_string && self->is_key && self->string_start == self->text.count;
}

/* Outside a string: the next byte of white space that the writer would put before `next`, or 0 if
 * there would be no more. `next` is 0 if it isn't known. */
char layout_blank_before(const json_layout *self, char next);

#endif
