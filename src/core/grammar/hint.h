/* The text that a grammar makes likely next, for a draft.
 *
 * It is found a byte at a time, by asking the matcher which may come. Where one alone may, that is
 * forced. JSON leaves more open, so its white space is guessed from the writer's habits, and its
 * next key from the schema's order:
 *
 *     so far   {"name": "Ada"
 *     hint                   , "age":·        a number follows, and there the hint ends
 */
#ifndef REINS_GRAMMAR_HINT_H
#define REINS_GRAMMAR_HINT_H

#include "core/grammar/cursor.h"
#include "core/grammar/layout.h"

enum { HINT_BYTES_MAX = 96 };

typedef enum { HINT_FORCED, HINT_HABIT, HINT_KEY } hint_ground;

/* Zeroed before its first use. */
typedef struct {
    char bytes[HINT_BYTES_MAX];
    uint8_t grounds[HINT_BYTES_MAX]; /* a hint_ground for each */
    int32_t size;
    bool is_open; /* it ends where more text is to come, which its last token may take in */

    /* For hint.c. */
    json_layout layout;
    token_list byte_tokens; /* for each byte, the token that spells it, or REINS_NO_TOKEN */
} grammar_hint;

/* Leaves the cursor as it was. After a failure, or once the budget is used, the hint is shorter. */
void grammar_hint_find(grammar_hint *self, grammar_cursor *cursor);

void grammar_hint_free(grammar_hint *self);

#endif
