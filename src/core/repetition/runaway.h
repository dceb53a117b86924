/* A runaway: the same tokens, round and round, for longer than any text has a reason to. It is the
 * loop guard's last resort, for what has no plain words: code, tables, symbols, white space.
 *
 * Each token goes on with the period of the one before it if it can. Else it takes the distance to
 * the last place that had the same four tokens. Functions that return false have run out of memory.
 */
#ifndef REINS_RUNAWAY_H
#define REINS_RUNAWAY_H

#include "core/adjustment.h"
#include "core/repetition/history.h"

enum { RUNAWAY_ROUNDS = 3 };

typedef struct {
    int32_t period;  /* 0 if there is none */
    int32_t matched; /* tokens in a row that are the same as a period before */
} runaway_mark;

/* Zeroed, it is empty. */
typedef struct {
    history past;
    ARRAY(runaway_mark) marks; /* one for each token */
    adjustment_list penalties; /* scratch */
} runaway_watch;

void runaway_free(runaway_watch *self);
bool runaway_push(runaway_watch *self, reins_token token);
void runaway_rewind(runaway_watch *self, int32_t length);

/* The period of a runaway of at least `tokens` that the last token is part of, or 0. One that
 * `prompt` has is a copy. */
int32_t runaway_period(const runaway_watch *self, int32_t tokens, const token_list *prompt);

/* Appends a penalty for every token that would go on with a repeat, of any kind of text. */
bool runaway_penalties(runaway_watch *self, const reins_vocab *vocab, adjustment_index *index,
                       adjustment_list *out);

#endif
