/* The loop guard's state, and what a draw and the rules need of it.
 *
 * Its objection leaves two things in the ban record: a directive where the loop began, from which
 * on the guard steers, and a penalty on the loop's first plain word. Neither is a mask, so the
 * guard causes no dead end. Each objection adds one that is new, so it can't go back and forth for
 * ever.
 */
#ifndef REINS_CONTROLS_LOOP_GUARD_H
#define REINS_CONTROLS_LOOP_GUARD_H

#include "core/generation/control.h"
#include "core/repetition/runaway.h"
#include "core/rule/events.h"
#include "core/words/loops.h"

#define LOOP_BLAME_PENALTY 10.0F

typedef struct {
    loop_finder finder;
    runaway_watch runaway;
    position_list loops, runaways; /* the tokens that followed a directive of either kind */

    /* Of the last objection. */
    directive planned;
    int32_t blamed; /* a token's index, or NO_MATCH */

    adjustment_index penalised; /* scratch */
} loop_guard;

/* Puts the last objection in the record. Returns false if memory runs out. */
bool loop_guard_record(reins_generation *self);

/* Whether a loop was taken back at the place of the next token. */
bool loop_guard_is_at_loop(const reins_generation *self);

#endif
