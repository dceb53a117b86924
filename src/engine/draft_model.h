/* Runs a small model along with one job, for the logits that its drafts are drawn from. */
#ifndef REINS_ENGINE_DRAFT_MODEL_H
#define REINS_ENGINE_DRAFT_MODEL_H

#include "engine/track.h"

typedef struct {
    track at;
    batch_entry *batch; /* the engine's, with room for the model's */
    int32_t vocab_size; /* of the large model; the two may differ in their padding */
    int32_t prompt_length;
    token_list tokens; /* the prompt, then what it was last asked about */
    int32_t standing;  /* generated tokens that are no guesses */
    int32_t released;  /* and those of them that can't be taken back */
    int32_t compared;  /* generated tokens that were released when it was last asked */
    ARRAY(float) padded;

    double ms;
    reins_error error; /* why it gives no more logits, unless the status is REINS_OK */
} draft_model;

/* Returns false if memory runs out. It is to be freed either way. */
bool draft_model_init(draft_model *self, track at, batch_entry *batch, int32_t vocab_size,
                      const token_list *prompt);
void draft_model_free(draft_model *self);

/* A reins_draft_model, for which `user` is a draft_model with `standing` and `released` set. */
const float *draft_model_logits(void *user, const reins_token *tokens, int32_t count);

#endif
