/* How often each token occurs in a window of the history, for the repeat, frequency and presence
 * penalties. The window slides, so its cost doesn't depend on its size. */
#ifndef REINS_COUNTS_H
#define REINS_COUNTS_H

#include "core/adjustment.h"
#include "core/repetition/history.h"

/* Zeroed, it is empty. */
typedef struct {
    int32_t start, end;
    adjustment_list tokens; /* `detail` is the count. In no particular order */
    adjustment_index index;
} token_counts;

/* Moves the window to [start, end). Shrinking it can't fail, and must come before the history loses
 * any of its tokens. */
bool token_counts_move(token_counts *self, const history *of, int32_t vocab_size, int32_t start,
                       int32_t end);

void token_counts_free(token_counts *self);

#endif
