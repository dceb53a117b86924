/* The penalties' slow, obvious twins: each rescans the whole history, straight from its definition.
 */
#ifndef REINS_REFERENCE_REPETITION_H
#define REINS_REFERENCE_REPETITION_H

#include "core/adjustment.h"
#include "core/sampler/order.h"
#include "core/vocab.h"

typedef struct {
    const reins_vocab *vocab;
    const reins_options *options; /* with DRY's default breakers */
    const double *settings;
    const token_list *history;
} repetition_input;

/* Fills empty lists, by rising token. */
void reference_penalties(const repetition_input *in, adjustment_list lists[PENALTY_SAMPLERS]);

/* Seqrep's length(h). */
int reference_length(const repetition_input *in, int h);

/* Where in the history a repeat of `seqrep_rewind_length` starts, or -1. */
int reference_long_repeat(const repetition_input *in);

#endif
