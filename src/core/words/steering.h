/* The penalties that steer a reply away from its loop. They spare all that is no loop. */
#ifndef REINS_WORD_STEERING_H
#define REINS_WORD_STEERING_H

#include "core/adjustment.h"
#include "core/words/cursor.h"

/* Each further loop shows that the penalty was too weak, and adds a quarter of it. */
enum { STEERING_LOOPS_MAX = 13 };

static inline float steering_strength(float penalty, int32_t loops) {
    return penalty * (1 + (float)(MIN(loops, STEERING_LOOPS_MAX) - 1) / 4);
}

/* Appends those for the token after the last word. Returns false if memory runs out. */
bool loop_penalties(const word_cursor *text, float penalty, adjustment_index *index,
                    adjustment_list *out);

#endif
