/* What the engine needs of a model. libllama fills this table, and in tests a scripted model. */
#ifndef REINS_BACKEND_H
#define REINS_BACKEND_H

#include "core/vocab.h"

/* One token of a batch. A sequence's tokens come in order, and follow on from those it holds. */
typedef struct {
    reins_token token;
    int32_t position; /* from the start of the prompt */
    int32_t sequence;
    bool wants_logits;
} batch_entry;

typedef struct backend backend;

struct backend {
    const reins_vocab *vocab;
    int32_t context_size;   /* tokens that one sequence may hold */
    int32_t batch_size;     /* most entries in one decode */
    int32_t sequence_count; /* sequences are numbered from 0 */
    bool can_truncate;      /* false where the model can't drop its last tokens */

    /* Appends the tokens of `text` to `tokens`, special ones recognised. A prompt also gets what
     * the model expects around one, such as BOS, once. Other text gets nothing added. */
    reins_status (*tokenize)(backend *self, slice text, bool is_prompt, token_list *tokens,
                             reins_error *error);

    /* One forward pass. */
    reins_status (*decode)(backend *self, const batch_entry *batch, int32_t count,
                           reins_error *error);

    /* The logits after entry `index` of the last batch. Valid until the next decode. */
    const float *(*logits)(backend *self, int32_t index);

    /* Drops a sequence's tokens from `length` on, and returns how many it still holds. That is
     * `length`, or fewer where the model had to go further back, as when it has let go of tokens
     * outside its window. The engine decodes the missing ones again. */
    int32_t (*truncate)(backend *self, int32_t sequence, int32_t length);

    void (*close)(backend *self);
};

#endif
