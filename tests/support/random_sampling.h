/* Random rows and settings for the tests of the sampler. */
#ifndef REINS_RANDOM_SAMPLING_H
#define REINS_RANDOM_SAMPLING_H

#include "support/testing.h"

/* Peaked or flat; sometimes with masks and, if `ties` allows, with many equal values. */
void random_logits(dice *from, float *logits, int32_t count, bool ties);

/* Turns each sampler on or off, at ordinary and at extreme values. */
void random_settings(dice *from, reins_options *options);

/* Turns seqrep on, and half of the time its rewinds. */
void random_seqrep(dice *from, reins_options *options);

/* Appends tokens below `alphabet`, most of them copies of earlier stretches, with slips. */
void random_history(dice *from, token_list *tokens, size_t count, int32_t alphabet);

#endif
