/* libllama's tokenizer, made safe for any bytes and exact for phrases. Any thread may use it. */
#ifndef REINS_LLAMA_TOKENIZER_H
#define REINS_LLAMA_TOKENIZER_H

#include "engine/backend.h"
#include "engine/llama/pieces.h"

typedef struct {
    const struct llama_vocab *vocab;
    piece_table table;
} text_tokenizer;

/* As a back end's `tokenize`. On failure `tokens` holds what it held before. */
reins_status tokenizer_append(const text_tokenizer *self, slice text, unsigned how,
                              token_list *tokens, reins_error *error);

/* A reins_tokenizer, whose `user` is a text_tokenizer. */
int32_t tokenizer_spell(void *user, const char *text, size_t size, reins_token *tokens,
                        int32_t capacity);

#endif
