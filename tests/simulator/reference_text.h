/* The slow, obvious twin of decoding, folding and matching. It knows the world's few characters by
 * heart, and shares no code with Reins. */
#ifndef REINS_REFERENCE_TEXT_H
#define REINS_REFERENCE_TEXT_H

#include "world.h"

/* A cut counts the bytes of the tokens, special ones spelled out. This one leaves them all. */
#define UNCUT SIZE_MAX

/* The text before `cut`, as the user gets it. Unless it is `ending`, an unfinished character waits.
 */
void reference_delivered(const world *in, const token_list *tokens, size_t cut, bool ending,
                         buffer *out);

/* The token in which the earliest banned string before `cut` starts, or -1. */
int reference_ban(const world *in, const token_list *tokens, size_t cut, bool ending);

/* Finds the stop that ends first. */
bool reference_stop(const world *in, const token_list *tokens, size_t *start, size_t *end);

/* How many tokens may be released, up to `most`, with or without regard to bans that could yet
 * match. */
int reference_safe(const world *in, const token_list *tokens, bool for_bans, int most);

/* The bytes in the first `count` tokens. */
size_t reference_size(const world *in, const token_list *tokens, int count);

#endif
