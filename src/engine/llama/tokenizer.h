/* libllama's tokenizer, made safe for any bytes and exact for phrases. Any thread may use it. */
#ifndef REINS_LLAMA_TOKENIZER_H
#define REINS_LLAMA_TOKENIZER_H

#include "engine/backend.h"
#include "engine/llama/pieces.h"

typedef struct {
    const struct llama_vocab *vocab;
    piece_table table;
    bool joins[256][256]; /* whether some token has the one byte right before the other */
} text_tokenizer;

/* Fills a zeroed `self`, whose table needs freeing even after a failure. Returns a vocabulary that
 * spells with it, so that it must stay where it is; or NULL. */
reins_vocab *tokenizer_open(text_tokenizer *self, const struct llama_vocab *vocab,
                            reins_error *error);

/* As a back end's `tokenize`. On failure `tokens` holds what it held before. */
reins_status tokenizer_append(const text_tokenizer *self, slice text, unsigned how,
                              cancel_check cancel, token_list *tokens, reins_error *error);

#endif
