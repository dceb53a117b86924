/* One sequence in a model, and the only way in which it gives tokens back.
 *
 * A model that can't drop its last tokens goes back to a checkpoint, and what lies between is
 * decoded again. One checkpoint stands before the last draft. Two more serve bans, and leapfrog so
 * that one of them always stands before the oldest token that may still be taken back:
 *
 *     released . . . . . . . . . | held . . . . . | drafted . . .
 *                 ^ older            ^ newer      ^ CHECKPOINT_DRAFT
 *
 * The rest stand at landmarks of this prompt and of earlier ones, for the prompts to come.
 *
 * A checkpoint that is missing or fails costs time, and nothing else. */
#ifndef REINS_TRACK_H
#define REINS_TRACK_H

#include "engine/backend.h"
#include "engine/landmarks.h"

typedef struct {
    backend *model;
    int32_t sequence;
    int32_t decoded;            /* tokens that the model holds */
    int32_t saved[CHECKPOINTS]; /* how many it held at each, or 0 */
    landmarks marks;            /* of the prompt that it is reading */
} track;

static inline bool track_needs_checkpoints(const track *self) {
    return self->model->can_rewind && self->model->free_depth < INT32_MAX;
}

/* Leaves the model with the first `length` tokens, or fewer. */
void track_rewind(track *self, int32_t length);

/* How many tokens track_rewind can be counted on to leave. */
int32_t track_reach(const track *self, int32_t length);

/* How many of its first `length` tokens a copy can have: now, and once it has read that far. */
int32_t track_copy_reach(const track *self, int32_t length);
int32_t track_copy_reach_later(const track *self, int32_t length);

/* Replaces what it holds with as many as can be had of the other's first `length` tokens. */
void track_copy(track *self, const track *from, int32_t length);

/* Where a pass that would read up to `end` has to stop, for a landmark. */
int32_t track_next_stop(const track *self, int32_t end);

/* After any pass through a prompt: saves a checkpoint if this is a landmark. */
void track_keep_landmark(track *self);

/* Before a pass that ends in a draft, and has this many tokens after its first. */
void track_prepare_draft(track *self, int32_t count);

/* Before any pass, where rewinds may go back to `oldest` tokens. */
void track_prepare_bans(track *self, int32_t oldest);

#endif
