/* Sequences that share one context, when together they want more than it holds.
 *
 * Running jobs have it in order of age. The first that doesn't fit beside its elders is paused,
 * with all that are younger, and decodes again later whatever it had to give up. The oldest always
 * fits, so every job ends, with the answer that it gets alone.
 *
 * Tokens that a copy has in common with its source are counted for both. */
#ifndef REINS_SHARED_CONTEXT_H
#define REINS_SHARED_CONTEXT_H

#include "engine/engine.h"

/* Whether a prompt of this length fits beside the running jobs that began before that tick, or
 * never could. */
bool shared_context_admits(const engine *self, size_t length, int64_t tick);

/* Before each pass: sets `is_paused` in the running jobs, which are given from the oldest, and
 * makes room for all the tokens of the others. Returns the room that is left for drafts. */
int32_t shared_context_fit(engine *self, job *const *running, int32_t count);

/* Between passes: empties other idle slots until this one can hold that many cells of its own.
 * Returns false, with nothing changed, if running jobs are in the way. */
bool shared_context_make_room(engine *self, const engine_slot *slot, int32_t cells);

/* Between passes: if no other job runs, moves all other slots to the RAM cache. Attention sums in
 * the order of the cells, so this one's job then gets the logits that it would on a new engine. */
void shared_context_clear_for(engine *self, const engine_slot *slot);

/* The room that a running job's slot takes with a draft of this length. */
int32_t shared_context_need(const engine_slot *running, int32_t drafted);

#endif
