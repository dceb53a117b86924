#include "llama_sampler/vocab.h"

#include "core/error.h"

reins_llama *reins_llama_new(const struct llama_vocab *vocab, reins_error *error) {
    reins_llama *self = calloc(1, sizeof *self);
    if (!self) {
        (void)error_memory(error);
        return NULL;
    }
    self->vocab = tokenizer_open(&self->tokenizer, vocab, error);
    if (!self->vocab) {
        reins_llama_free(self);
        return NULL;
    }
    return self;
}

void reins_llama_free(reins_llama *llama) {
    if (llama) {
        reins_vocab_free(llama->vocab);
        pieces_free(&llama->tokenizer.table);
        free(llama);
    }
}

const reins_vocab *reins_llama_vocab(const reins_llama *llama) {
    return llama->vocab;
}
