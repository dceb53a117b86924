#include "peer/recording.h"

#include "support/testing.h"

bool reading_follows(const reading *self, const token_list *tokens, size_t length) {
    return self->prefix.count == length && length <= tokens->count &&
           memcmp(self->prefix.at, tokens->at, length * sizeof *tokens->at) == 0;
}

static reins_status decode(backend *table, const batch_entry *batch, int32_t count,
                           reins_error *error) {
    recording *self = (recording *)table;
    self->batch_start = batch[0].position;
    self->starts += self->batch_start == 0;
    for (int32_t i = 0; i < count; i++) {
        must(batch[i].sequence == 0 && (size_t)batch[i].position == self->held.count);
        must(array_push(&self->held, batch[i].token));
    }
    return self->model ? self->model->decode(self->model, batch, count, error) : REINS_OK;
}

static const float *record_logits(backend *table, int32_t index) {
    recording *self = (recording *)table;
    size_t size = (size_t)table->vocab->count * sizeof(float);
    const float *logits = self->model->logits(self->model, index);
    reading taken = {.logits = malloc(size)};
    must(logits && taken.logits);
    memcpy(taken.logits, logits, size);
    must(token_list_append(&taken.prefix, self->held.at, (size_t)(self->batch_start + index) + 1));
    must(array_push(&self->readings, taken));
    return logits;
}

static const float *play_logits(backend *table, int32_t index) {
    recording *self = (recording *)table;
    require(self->played < self->script->count, "plain decoding reads more rows");
    const reading *next = &self->script->at[self->played++];
    require(reading_follows(next, &self->held, (size_t)(self->batch_start + index) + 1),
            "plain decoding reads row %zu after other tokens", self->played);
    return next->logits;
}

static bool truncate_to(backend *table, int32_t sequence, int32_t length) {
    recording *self = (recording *)table;
    self->held.count = (size_t)length;
    return !self->model || self->model->truncate(self->model, sequence, length);
}

static bool save(backend *table, int32_t sequence, int slot) {
    backend *model = ((recording *)table)->model;
    return model->save(model, sequence, slot);
}

static bool restore(backend *table, int32_t sequence, int slot, int32_t length) {
    recording *self = (recording *)table;
    self->held.count = (size_t)length;
    self->restores++;
    require(self->model->restore(self->model, sequence, slot, length), "slot %d", slot);
    return true;
}

static void close_recording(backend *table) {
    recording *self = (recording *)table;
    for (size_t i = 0; i < self->readings.count; i++) {
        array_free(&self->readings.at[i].prefix);
        free(self->readings.at[i].logits);
    }
    array_free(&self->readings);
    array_free(&self->held);
}

recording recorder_of(backend *model) {
    recording self = {.table = *model, .model = model};
    self.table.sequence_count = 1;
    self.table.tokenize = NULL;
    self.table.copy = NULL;
    self.table.wipe = NULL;
    self.table.decode = decode;
    self.table.logits = record_logits;
    self.table.truncate = truncate_to;
    self.table.save = save;
    self.table.restore = restore;
    self.table.close = close_recording;
    return self;
}

recording player_of(const recording *source) {
    recording self = {.table = source->table, .script = &source->readings};
    self.table.logits = play_logits;
    self.table.free_depth = INT32_MAX;
    return self;
}
