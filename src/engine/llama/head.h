/* A head that guesses further tokens from the large model's hidden states: its own layer for
 * multi-token prediction (MTP), or an EAGLE-3 model.
 *
 * The head reads each token together with the state that the large model had one token earlier. For
 * a guess it has only its own state in place of that:
 *
 *     large model   a   b   c             gives the states A, B, C
 *     head              b+A c+B d+C       d is the token just drawn; this guesses e
 *                                   e+D'  with its own state D'; this guesses f
 *
 * It only watches the large model's passes. Where a sequence goes on from tokens that it hasn't
 * seen, as after a copy from another slot, it starts anew there. That costs guesses, never text. */
#ifndef REINS_LLAMA_HEAD_H
#define REINS_LLAMA_HEAD_H

#include "engine/llama/model.h"

typedef struct model_head model_head;

/* Leaves `*opened` NULL if the request asks for no head, or leaves it open and there is none that
 * works. `params` are those of the large model's `context`. */
reins_status head_open(const loaded_model *large, struct llama_context *context,
                       struct llama_context_params params, const llama_backend_request *request,
                       model_head **opened, reins_error *error);
draft_type head_type(const model_head *self);

/* These accept NULL. The first is called after each pass of the large model. */
void head_observe(model_head *self, const batch_entry *batch, int32_t count);
void head_forget(model_head *self, int32_t sequence);
void head_free(model_head *self);

/* As a back end's `head_logits`. */
const float *head_guess(model_head *self, int32_t sequence, int32_t position,
                        const reins_token *tokens, int32_t count);

#endif
