/* Logits kept for held positions, so that a ban's rewind costs no forward pass.
 *
 * Copying a row costs more than sampling it, so where the samplers only reached the leading logits,
 * those are kept with some to spare. The pool then proves on each retry that they were enough.
 * This is a cache, not state: entries are found by prefix, and a miss only means that the host
 * decodes the position again. At most KEPT_ROWS rows are kept, KEPT_WHOLE_ROWS of them whole. */
#ifndef REINS_KEPT_H
#define REINS_KEPT_H

#include "core/adjustment.h"
#include "core/sampler/pool.h"

enum { KEPT_ROWS = 64, KEPT_WHOLE_ROWS = 8 };

typedef struct {
    reins_token token;
    float logit;
} kept_logit;

typedef struct {
    bool in_use;
    int32_t position;
    uint64_t prefix;
    float floor; /* POOL_LOWEST where the row is whole */
    ARRAY(kept_logit) leading;
    float *whole;
} kept_row;

/* Zeroed, it is empty. */
typedef struct {
    kept_row rows[KEPT_ROWS];
    float *spread; /* a row to spread leading logits over */
} kept_logits;

typedef struct {
    int32_t position;
    uint64_t prefix;
    int32_t released; /* rows before this position are no longer needed */
    int32_t top_k;    /* in force, or 0 */
    bool retried;     /* a position that was rejected before may well be again */
    const adjustment_list *adjustments;
} kept_request;

/* Keeps the row that the pool has just been sampled from, if there is room. Resets the pool. */
void kept_store(kept_logits *self, pool *sampled, const kept_request *request);

/* Loads the row kept for this prefix into the pool. Returns false if there is none. */
bool kept_load(kept_logits *self, uint64_t prefix, pool *into);

void kept_free(kept_logits *self);

#endif
