/* DRY, as libllama defines it: penalises each token that would continue an exact repeat. */
#ifndef REINS_DRY_H
#define REINS_DRY_H

#include "core/adjustment.h"
#include "core/repetition/breakers.h"
#include "core/repetition/history.h"

/* Longer repeats count as this long, which bounds the work. With a base of 1.03 or more the penalty
 * has long ruled the token out by then. */
enum { DRY_LENGTH_MAX = 256 };

/* Fills an empty list. */
bool dry_penalties(history *past, const breakers *breaking, const reins_vocab *vocab,
                   const double settings[SETTING_COUNT], adjustment_index *index,
                   adjustment_list *out);

#endif
