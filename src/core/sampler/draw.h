/* The final draw, by Gumbel-max: the token with the greatest logit plus noise wins.
 *
 * The noise belongs to the token id, so logits that differ slightly seldom change the winner, and
 * another model can share it. A token's noise is -ln(E), for an E that is exponentially
 * distributed.
 *
 * Tokens come in groups of 128, whose E are drawn from the least up. The least of 128 is an
 * Exp(1)/128, at a random member. The next is an Exp(1)/127 more, at another. Each of the rest adds
 * an Exp(1) of its own to that. Since the exponential has no memory, all E are independent. Yet one
 * hash rules out most blocks, and a second all but one member of most others. */
#ifndef REINS_DRAW_H
#define REINS_DRAW_H

#include "core/sampler/pool.h"

double draw_noise(uint64_t key, reins_token token);

/* The winner's slot. The pool is not empty. */
int32_t draw_slot(pool *self, uint64_t key);

#endif
