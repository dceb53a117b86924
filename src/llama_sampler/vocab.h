#ifndef REINS_LLAMA_SAMPLER_VOCAB_H
#define REINS_LLAMA_SAMPLER_VOCAB_H

#include "engine/llama/tokenizer.h"
#include "reins-llama.h"

struct reins_llama {
    text_tokenizer tokenizer;
    reins_vocab *vocab;
};

#endif
