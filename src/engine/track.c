#include "engine/track.h"

/* Tokens between the checkpoints for bans. Saving one costs about as much as a pass. */
enum { STRIDE_MIN = 16 };

enum { BAN_SLOT = CHECKPOINT_DRAFT + 1, PROMPT_SLOT = REPLY_CHECKPOINTS };
_Static_assert(CHECKPOINT_DRAFT == 0 && PROMPT_SLOT == BAN_SLOT + 2, "two slots serve bans");
_Static_assert(CHECKPOINTS - PROMPT_SLOT > LANDMARKS, "a prompt must not push its own out");

/* Of the slots from `first` on, the newest with at most `length` tokens, or NO_CHECKPOINT. */
static int newest(const track *self, int first, int32_t length) {
    int found = NO_CHECKPOINT;
    int32_t most = 0;
    for (int slot = first; slot < CHECKPOINTS; slot++) {
        if (self->saved[slot] > most && self->saved[slot] <= length) {
            found = slot;
            most = self->saved[slot];
        }
    }
    return found;
}

static int32_t newest_length(const track *self, int first, int32_t length) {
    int slot = newest(self, first, length);
    return slot == NO_CHECKPOINT ? 0 : self->saved[slot];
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
    for (int slot; (slot = newest(self, 0, length)) != NO_CHECKPOINT; self->saved[slot] = 0) {
        self->decoded = self->saved[slot];
        if (model->restore(model, self->sequence, slot, self->decoded)) {
            return;
        }
    }
    self->decoded = 0;
    model->truncate(model, self->sequence, 0);
}

static bool truncates(const track *self) {
    return self->model->can_rewind && self->model->free_depth == INT32_MAX;
}

int32_t track_reach(const track *self, int32_t length) {
    return length >= self->decoded || truncates(self) ? MIN(length, self->decoded)
                                                      : newest_length(self, 0, length);
}

int32_t track_copy_reach(const track *self, int32_t length) {
    return truncates(self) ? MIN(length, self->decoded) : newest_length(self, BAN_SLOT, length);
}

int32_t track_copy_reach_later(const track *self, int32_t length) {
    int32_t reach = truncates(self) ? length : track_copy_reach(self, length);
    for (int i = 0; track_needs_checkpoints(self) && i < LANDMARKS; i++) {
        int32_t mark = self->marks.at[i];
        reach = self->decoded < mark && mark <= length ? MAX(reach, mark) : reach;
    }
    return reach;
}

void track_copy(track *self, const track *from, int32_t length) {
    backend *model = self->model;
    int slot = newest(from, BAN_SLOT, length);
    int32_t copied = truncates(from) ? from->decoded : track_copy_reach(from, length);
    track_rewind(self, 0);
    if (copied > 0 && model->copy(model, from->sequence, self->sequence, slot, copied)) {
        self->decoded = copied;
        track_rewind(self, length);
    }
}

int32_t track_next_stop(const track *self, int32_t end) {
    for (int i = 0; track_needs_checkpoints(self) && i < LANDMARKS; i++) {
        end = self->marks.at[i] > self->decoded ? MIN(end, self->marks.at[i]) : end;
    }
    return end;
}

static void save(track *self, int slot) {
    bool saved = self->decoded > 0 && self->model->save(self->model, self->sequence, slot);
    self->saved[slot] = saved ? self->decoded : 0;
}

/* An empty one, else the second oldest. The oldest is likely to be where the system prompt ends. */
static int spare_prompt_slot(const track *self) {
    int oldest = PROMPT_SLOT;
    for (int slot = PROMPT_SLOT; slot < CHECKPOINTS; slot++) {
        oldest = self->saved[slot] < self->saved[oldest] ? slot : oldest;
    }
    int second = oldest == PROMPT_SLOT ? PROMPT_SLOT + 1 : PROMPT_SLOT;
    for (int slot = PROMPT_SLOT; slot < CHECKPOINTS; slot++) {
        second = slot != oldest && self->saved[slot] < self->saved[second] ? slot : second;
    }
    return self->saved[oldest] == 0 ? oldest : second;
}

void track_keep_landmark(track *self) {
    for (int i = 0; track_needs_checkpoints(self) && i < LANDMARKS; i++) {
        if (self->marks.at[i] == self->decoded &&
            newest_length(self, PROMPT_SLOT, self->decoded) < self->decoded) {
            save(self, spare_prompt_slot(self));
        }
    }
}

void track_prepare_draft(track *self, int32_t count) {
    if (count > self->model->free_depth && self->saved[CHECKPOINT_DRAFT] != self->decoded) {
        save(self, CHECKPOINT_DRAFT);
    }
}

void track_prepare_bans(track *self, int32_t oldest) {
    if (!track_needs_checkpoints(self)) {
        return;
    }
    int32_t at = newest_length(self, BAN_SLOT, self->decoded);
    int32_t stride = MAX(STRIDE_MIN, self->model->free_depth);
    if ((at == 0 && self->decoded <= oldest) || (at <= oldest && self->decoded - at >= stride)) {
        save(self, self->saved[BAN_SLOT] <= self->saved[BAN_SLOT + 1] ? BAN_SLOT : BAN_SLOT + 1);
    }
}
