/* Random rows and settings for the tests of the sampler. */
#ifndef REINS_RANDOM_SAMPLING_H
#define REINS_RANDOM_SAMPLING_H

#include "support/testing.h"

/* Peaked or flat; sometimes with masks and, if `ties` allows, with many equal values. */
void random_logits(dice *from, float *logits, int32_t count, bool ties);

/* Turns each sampler on or off, at ordinary and at extreme values. */
void random_settings(dice *from, reins_options *options);

#endif
