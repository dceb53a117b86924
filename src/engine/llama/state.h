/* What stands behind a `backend` that llama_backend_open returned. */
#ifndef REINS_LLAMA_STATE_H
#define REINS_LLAMA_STATE_H

#include "engine/llama/adapters.h"
#include "engine/llama/checkpoints.h"
#include "engine/llama/head.h"
#include "engine/llama/model.h"
#include "engine/llama/padded_passes.h"
#include "engine/llama/tokenizer.h"
#include "engine/llama/truncation.h"

typedef struct {
    backend table; /* first, so that a pointer to it points to the whole */
    loaded_model model;
    text_tokenizer tokenizer;
    reins_vocab *vocab;
    adapter_set adapters;
    struct mtmd_context *projector; /* NULL without one */
    uint64_t image_seed; /* of their hashes; secret, so nobody can forge another's cached image */
    struct llama_context *context; /* NULL with only the vocabulary */
    bool is_unified;               /* one cache holds all sequences */
    model_head *head;              /* NULL without one */
    struct llama_batch batch;
    truncation truncation;
    checkpoints checkpoints;
    padded_passes passes; /* used if the table `is_reproducible` */
    uint64_t arithmetic;  /* then a checksum of the logits that the trial gave */

    /* For each sequence: how many of its first cells others may have too, after a copy. */
    int32_t *shared_cells;
    bool has_pending_shift; /* since the last decode */

    const volatile sig_atomic_t *interrupted;
} backend_state;

#endif
