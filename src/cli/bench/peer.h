/* libllama's samplers, set up from our options as llama.cpp's own programs would. */
#ifndef REINS_BENCH_PEER_H
#define REINS_BENCH_PEER_H

#include "core/options.h"

#include <llama.h>

typedef struct {
    struct llama_sampler *chain;
    llama_token_data *candidates;
    int32_t vocab_size;
} peer;

/* Returns false if memory runs out. It is to be freed either way. */
bool peer_init(peer *self, const reins_options *options, int32_t vocab_size);
void peer_free(peer *self);

/* Fills the candidate array and applies the chain, which selects a token. */
llama_token_data_array peer_apply(peer *self, const float *logits);

#endif
