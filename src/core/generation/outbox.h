/* Released text that the host hasn't collected, and which part of the reply each piece is. */
#ifndef REINS_OUTBOX_H
#define REINS_OUTBOX_H

#include "core/reasoning/cursor.h"
#include "core/utf8.h"

typedef struct {
    size_t end; /* in `text` */
    reins_part part;
    int32_t token; /* that spells it, or finishes its character */
} outbox_piece;

/* Zeroed, it is empty. */
typedef struct {
    buffer text;
    ARRAY(outbox_piece) pieces;
    size_t taken; /* pieces */

    utf8_decoder decoder;
    text_kind kind;  /* of the bytes in the decoder */
    int32_t token;   /* the last that was read */
    token_place end; /* of all that was added */
} outbox;

/* Adds what the tokens spell from `from` up to `limit`. With `ending`, gives up a character that is
 * then unfinished. Returns false, with nothing added, if memory runs out. */
bool outbox_add(outbox *self, const reasoning_cursor *source, token_place from, token_place limit,
                bool shows_hidden, bool ending);

/* Takes the next text that is all of one part and from the first `tokens` tokens, or all that is
 * left. A NUL follows the last. */
slice outbox_take_part(outbox *self, int32_t tokens, reins_part *part);
slice outbox_take_all(outbox *self);

void outbox_free(outbox *self);

#endif
