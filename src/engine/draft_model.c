#include "engine/draft_model.h"

#include "core/clock.h"
#include "core/draft/config.h"
#include "core/error.h"

#include <math.h>

bool draft_model_init(draft_model *self, track at, batch_entry *batch, int32_t vocab_size,
                      const token_list *prompt) {
    *self = (draft_model){.at = at,
                          .batch = batch,
                          .vocab_size = vocab_size,
                          .prompt_length = (int32_t)prompt->count};
    return token_list_append(&self->tokens, prompt->at, prompt->count) &&
           (at.model->vocab->count >= vocab_size ||
            array_reserve(&self->padded, (size_t)vocab_size));
}

void draft_model_free(draft_model *self) {
    track_rewind(&self->at, 0);
    array_free(&self->tokens);
    array_free(&self->padded);
}

/* Makes `tokens` the prompt and these, and leaves the model with a part of them, short of the last.
 */
static reins_status follow(draft_model *self, const reins_token *generated, int32_t count) {
    const reins_token *known = self->tokens.at + self->prompt_length;
    int32_t limit = MIN(count, (int32_t)self->tokens.count - self->prompt_length);
    int32_t same = self->compared;
    while (same < limit && known[same] == generated[same]) {
        same++;
    }
    self->tokens.count = (size_t)self->prompt_length + (size_t)same;
    track_rewind(&self->at, self->prompt_length + MIN(same, count - 1));
    self->compared = self->released;
    return token_list_append(&self->tokens, generated + same, (size_t)(count - same))
               ? REINS_OK
               : error_memory(&self->error);
}

static reins_status decode_rest(draft_model *self, const float **logits) {
    backend *model = self->at.model;
    int32_t length = (int32_t)self->tokens.count;
    if (length > model->context_size) {
        return error_failed(&self->error, "its context of %d tokens is full", model->context_size);
    }
    int32_t size = 0;
    while (self->at.decoded < length) {
        for (size = 0; size < model->batch_size && self->at.decoded < length; size++) {
            int32_t position = self->at.decoded++;
            reins_token token = self->tokens.at[position];
            self->batch[size] = (batch_entry){token < model->vocab->count ? token : 0, position,
                                              self->at.sequence, position == length - 1};
        }
        TRY(model->decode(model, self->batch, size, &self->error));
    }
    *logits = model->logits(model, size - 1);
    return REINS_OK;
}

static const float *pad(draft_model *self, const float *logits) {
    int32_t known = self->at.model->vocab->count;
    for (reins_token token = 0; known < self->vocab_size && token < self->vocab_size; token++) {
        self->padded.at[token] = token < known ? logits[token] : -INFINITY;
    }
    return known < self->vocab_size ? self->padded.at : logits;
}

const float *draft_model_logits(void *user, const reins_token *tokens, int32_t count) {
    draft_model *self = user;
    double before = clock_ms();
    const float *logits = NULL;
    if (self->error.status == REINS_OK && follow(self, tokens, count) == REINS_OK &&
        decode_rest(self, &logits) == REINS_OK) {
        logits = pad(self, logits);
        if (count == self->standing && track_needs_checkpoints(&self->at)) {
            track_prepare_draft(&self->at, DRAFT_MAX);
            track_prepare_bans(&self->at, self->prompt_length + self->released);
        }
    }
    self->ms += clock_ms() - before;
    return logits;
}
