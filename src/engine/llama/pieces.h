/* What each of a model's tokens spells, and what kind of token it is. */
#ifndef REINS_LLAMA_PIECES_H
#define REINS_LLAMA_PIECES_H

#include "core/array.h"
#include "reins.h"

#include <llama.h>

typedef struct {
    ARRAY(reins_piece) pieces; /* by token */
    buffer bytes;
    reins_token of_byte[256]; /* the token that spells just this byte, or REINS_NO_TOKEN */
} piece_table;

/* Fills a zeroed `self`, which needs freeing even after a failure. */
reins_status pieces_read(piece_table *self, const struct llama_vocab *vocab, reins_error *error);
void pieces_free(piece_table *self);

static inline slice pieces_text(const piece_table *self, reins_token token) {
    return (slice){self->pieces.at[token].bytes, self->pieces.at[token].size};
}

#endif
