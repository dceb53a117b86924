/* A chat's reply as a row of blocks, each of reasoning, of text or of one call. The Messages and
 * Responses APIs both send it so, one block after the other. */
#ifndef REINS_SERVER_REPLY_BLOCKS_H
#define REINS_SERVER_REPLY_BLOCKS_H

#include "server/completion.h"

typedef enum { BLOCK_NONE, BLOCK_REASONING, BLOCK_TEXT, BLOCK_CALL } block_kind;

/* The one that is open. Zeroed, none has begun yet. */
typedef struct {
    block_kind kind;
    json_int_t index;
    buffer text;       /* so far; of a call, its arguments */
    json_t *id, *name; /* of a call */
} reply_block;

/* An API's events for a block. `more` gets the new end of its text, which is never empty. */
typedef struct {
    void (*begin)(completion *self, const reply_block *block);
    void (*more)(completion *self, const reply_block *block, slice text);
    void (*end)(completion *self, const reply_block *block);
} block_writer;

/* Takes all the events that wait in the choice's reader. */
void reply_blocks_take(reply_block *block, completion *self, const choice_output *from,
                       const block_writer *writer);

/* Ends the open one, if any is. */
void reply_blocks_end(reply_block *block, completion *self, const block_writer *writer);

void reply_blocks_free(reply_block *block);

static inline slice reply_block_text(const reply_block *block) {
    return (slice){block->text.count > 0 ? block->text.at : "", block->text.count};
}

/* A new object of a call's arguments. If they were cut off, it has what there is of them. */
json_t *reply_block_arguments(const reply_block *call);

#endif
