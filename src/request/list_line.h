/* What one line of a list file means. A line that is more likely a piece of another format is
 * refused: read as an entry, it would silently ban nothing, or the wrong thing. */
#ifndef REINS_LIST_LINE_H
#define REINS_LIST_LINE_H

#include "core/array.h"

typedef enum { LIST_OF_PHRASES, LIST_OF_PATTERNS } list_kind;

/* Whether a trimmed line starts JSON, or a try at it, and is no entry like [laughs] or ["']yes. */
bool list_line_opens_json(slice line, list_kind kind);

/* Turns a trimmed line into its entry and returns NULL, or returns why it is ambiguous. */
const char *list_line_read(slice *line, list_kind kind);

#endif
