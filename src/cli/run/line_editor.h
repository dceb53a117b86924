/* Reads messages from the terminal, with libedit's editing and history. It draws on standard error.
 */
#ifndef REINS_LINE_EDITOR_H
#define REINS_LINE_EDITOR_H

#include "core/array.h"

typedef struct line_editor line_editor;

typedef enum {
    LINE_READ,
    LINE_DROPPED, /* reading was called off */
    LINE_END,
} line_outcome;

/* Sets the locale's characters to UTF-8, and keeps the terminal from echoing until it is freed.
 * `is_called_off` is asked while it waits for a key. NULL if memory runs out. */
line_editor *line_editor_new(bool (*is_called_off)(void *user), void *user);
void line_editor_free(line_editor *self);

/* `*text` may have several lines, and lasts until the next call. */
line_outcome line_editor_read(line_editor *self, slice *text);

#endif
