/* What head.c runs, and head_open.c sets up. */
#ifndef REINS_LLAMA_HEAD_STATE_H
#define REINS_LLAMA_HEAD_STATE_H

#include "engine/llama/head.h"
#include "engine/llama/hidden_states.h"

enum {
    HEAD_BATCH = 128, /* tokens that it reads at once */

    /* States kept for each sequence: the unread ones, and enough to go back behind any draft. */
    HEAD_STATES_KEPT = 2 * HEAD_BATCH,
};

/* What the head knows of one sequence. Its numbers are positions. */
typedef struct {
    /* The large model's tokens and states from `first` up to `end`, as rings. */
    reins_token tokens[HEAD_STATES_KEPT];
    float *states; /* NULL until the sequence is used */
    int32_t first, end;

    int32_t read; /* the head has read the tokens before this with those states */
} head_sequence;

struct model_head {
    draft_type type;
    hidden_states functions;
    loaded_model file; /* zeroed if the head is in the large model's */
    struct llama_context *large, *context;
    size_t width; /* of a state */
    struct llama_batch batch;
    head_sequence *sequences;
    int32_t sequence_count;

    /* The guesses that it has read last. */
    int32_t guess_sequence, guess_position;
    token_list guesses;

    /* For EAGLE-3, whose states are made from several of the large model's layers. */
    const int32_t *layers;
    size_t layer_count, layer_width;
    ARRAY(float) features;
};

#endif
