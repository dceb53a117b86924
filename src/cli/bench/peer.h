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

/* `context` is what a window of -1 stands for. Without `vocab`, DRY has no sequence breakers.
 * A temperature of 0 gives the greedy sampler alone, which is libllama's quickest. Returns
 * false if memory runs out; it is to be freed either way. */
bool peer_init(peer *self, const reins_options *options, int32_t vocab_size, int32_t context,
               const struct llama_vocab *vocab);
void peer_free(peer *self);

/* Fills the candidate array and applies the chain, which selects a token. */
llama_token_data_array peer_apply(peer *self, const float *logits);

#endif
