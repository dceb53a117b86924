/* The final draw, by Gumbel-max: the token with the greatest logit plus noise wins.
 *
 * The noise belongs to the token id, so logits that differ slightly seldom change the winner, and
 * another model can share it. A token's noise is -ln(E), for an E that is exponentially
 * distributed. Tokens come in groups of 128, and a group's least E is drawn first (the least of 128
 * is Exp(1)/128, at a random member); each other member adds an Exp(1) of its own to that. Since
 * the exponential has no memory, all E are independent, yet one hash bounds the noise of a whole
 * block. */
#ifndef REINS_DRAW_H
#define REINS_DRAW_H

#include "core/sampler/pool.h"

double draw_noise(uint64_t key, reins_token token);

/* The winner's slot. The pool is not empty. */
int32_t draw_slot(pool *self, uint64_t key);

#endif
