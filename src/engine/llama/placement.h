/* Where a model's weights go: the loading options as libllama's model parameters. */
#ifndef REINS_LLAMA_PLACEMENT_H
#define REINS_LLAMA_PLACEMENT_H

#include "core/array.h"
#include "reins.h"

#include <llama.h>

/* Owns what `params` points to. A model keeps those pointers, so this must outlive it. */
typedef struct {
    struct llama_model_params params;
    ARRAY(ggml_backend_dev_t) devices;
    ARRAY(struct llama_model_tensor_buft_override) tensor_overrides;
    float *tensor_split;
} placement;

/* Fills a zeroed `self`, which needs freeing even after a failure. */
reins_status placement_read(placement *self, const reins_options *options, reins_error *error);

/* The same for loading no weights, which wakes no device. */
reins_status placement_vocab_only(placement *self, reins_error *error);

void placement_free(placement *self);

#endif
