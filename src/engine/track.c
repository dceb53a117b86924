#include "engine/track.h"

/* Tokens between the checkpoints for bans. Saving one costs about as much as a pass. */
enum { STRIDE_MIN = 16 };

static int newest(const track *self, int first_slot) {
    int found = first_slot;
    for (int slot = first_slot; slot < CHECKPOINTS; slot++) {
        found = self->saved[slot] > self->saved[found] ? slot : found;
    }
    return found;
}

void track_rewind(track *self, int32_t length) {
    backend *model = self->model;
    if (length >= self->decoded) {
        return;
    }
    for (int slot = 0; slot < CHECKPOINTS; slot++) {
        self->saved[slot] = self->saved[slot] <= length ? self->saved[slot] : 0;
    }
    self->decoded = length;
    if (model->truncate(model, self->sequence, length)) {
        return;
    }
    for (int slot; (self->decoded = self->saved[slot = newest(self, 0)]) > 0;) {
        if (model->restore(model, self->sequence, slot, self->decoded)) {
            return;
        }
        self->saved[slot] = 0;
    }
    model->truncate(model, self->sequence, 0);
}

static void save(track *self, int slot) {
    bool saved = self->decoded > 0 && self->model->save(self->model, self->sequence, slot);
    self->saved[slot] = saved ? self->decoded : 0;
}

void track_prepare_draft(track *self, int32_t count) {
    if (count > self->model->free_depth && self->saved[CHECKPOINT_DRAFT] != self->decoded) {
        save(self, CHECKPOINT_DRAFT);
    }
}

void track_prepare_bans(track *self, int32_t oldest) {
    _Static_assert(CHECKPOINT_DRAFT == 0 && CHECKPOINTS == 3, "slots 1 and 2 serve bans");
    if (!track_needs_checkpoints(self)) {
        return;
    }
    int newer = newest(self, 1);
    int32_t at = self->saved[newer];
    int32_t stride = MAX(STRIDE_MIN, self->model->free_depth);
    if ((at == 0 && self->decoded <= oldest) || (at <= oldest && self->decoded - at >= stride)) {
        save(self, newer == 1 ? 2 : 1);
    }
}
