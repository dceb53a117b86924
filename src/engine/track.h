/* One sequence in a model, and the only way in which it gives tokens back.
 *
 * A model that can't drop its last tokens goes back to a checkpoint, and what lies between is
 * decoded again. One checkpoint stands before the last draft. Two more serve bans, and leapfrog so
 * that one of them always stands before the oldest token that may still be taken back:
 *
 *     released . . . . . . . . . | held . . . . . | drafted . . .
 *                 ^ older            ^ newer      ^ CHECKPOINT_DRAFT
 *
 * A checkpoint that is missing or fails costs time, and nothing else. */
#ifndef REINS_TRACK_H
#define REINS_TRACK_H

#include "engine/backend.h"

typedef struct {
    backend *model;
    int32_t sequence;
    int32_t decoded;            /* tokens that the model holds */
    int32_t saved[CHECKPOINTS]; /* how many it held at each, or 0 */
} track;

static inline bool track_needs_checkpoints(const track *self) {
    return self->model->can_rewind && self->model->free_depth < INT32_MAX;
}

/* Leaves the model with the first `length` tokens, or fewer. */
void track_rewind(track *self, int32_t length);

/* Before a pass that ends in a draft, and has this many tokens after its first. */
void track_prepare_draft(track *self, int32_t count);

/* Before any pass, where rewinds may go back to `oldest` tokens. */
void track_prepare_bans(track *self, int32_t oldest);

#endif
