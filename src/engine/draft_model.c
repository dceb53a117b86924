#include "engine/draft_model.h"

#include "core/clock.h"
#include "core/draft/config.h"
#include "core/error.h"

#include <math.h>

bool draft_model_init(draft_model *self, track at, batch_entry *batch, int32_t vocab_size) {
    *self = (draft_model){.at = at, .batch = batch, .vocab_size = vocab_size};
    return at.model->vocab->count >= vocab_size || array_reserve(&self->padded, (size_t)vocab_size);
}

void draft_model_free(draft_model *self) {
    array_free(&self->tokens);
    array_free(&self->padded);
}

void draft_model_begin(draft_model *self) {
    self->prompt_length = (int32_t)self->tokens.count;
}

void draft_model_end(draft_model *self) {
    *self = (draft_model){.at = self->at,
                          .batch = self->batch,
                          .vocab_size = self->vocab_size,
                          .tokens = self->tokens,
                          .padded = self->padded};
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

/* Decodes up to `end`, and gives the size of the last batch. */
static reins_status decode_to(draft_model *self, int32_t end, int32_t *size) {
    backend *model = self->at.model;
    int32_t last = (int32_t)self->tokens.count - 1;
    if (end > model->context_size) {
        return error_failed(&self->error, "its context of %d tokens is full", model->context_size);
    }
    while (self->at.decoded < end) {
        *size = MIN(model->batch_size, track_next_stop(&self->at, end) - self->at.decoded);
        for (int32_t i = 0; i < *size; i++) {
            int32_t position = self->at.decoded++;
            reins_token token = self->tokens.at[position];
            self->batch[i] = (batch_entry){token < model->vocab->count ? token : 0, position,
                                           self->at.sequence, position == last};
        }
        if (model->decode(model, self->batch, *size, &self->error) != REINS_OK) {
            track_rewind(&self->at, 0);
            return self->error.status;
        }
        track_keep_landmark(&self->at);
    }
    return REINS_OK;
}

int32_t draft_model_backlog(const draft_model *self) {
    return self->error.status == REINS_OK ? MAX(0, self->prompt_length - 1 - self->at.decoded) : 0;
}

void draft_model_read_prompt(draft_model *self, int32_t length, int32_t most) {
    int32_t count = MIN(MIN(most, length - self->at.decoded), draft_model_backlog(self));
    if (count > 0) {
        double before = clock_ms();
        (void)decode_to(self, self->at.decoded + count, &(int32_t){0}); /* `error` has the reason */
        self->ms += clock_ms() - before;
    }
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
    int32_t size = 0;
    if (self->error.status == REINS_OK && follow(self, tokens, count) == REINS_OK &&
        decode_to(self, (int32_t)self->tokens.count, &size) == REINS_OK) {
        logits = pad(self, self->at.model->logits(self->at.model, size - 1));
        if (count == self->standing && track_needs_checkpoints(&self->at)) {
            track_prepare_draft(&self->at, DRAFT_MAX);
            track_prepare_bans(&self->at, self->prompt_length + self->released);
        }
    }
    self->ms += clock_ms() - before;
    return logits;
}
