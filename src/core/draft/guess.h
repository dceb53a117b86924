/* What a draft is made of. */
#ifndef REINS_DRAFT_GUESS_H
#define REINS_DRAFT_GUESS_H

#include "reins.h"

typedef struct {
    reins_token token;
    float chance; /* that it is right, given that the guesses before it were */
} guess;

/* The token at `position` of a history of `length` tokens with a draft after it. A copy that
 * catches up with its own start reads on in the draft, and so continues a loop. */
static inline reins_token token_or_guess(const reins_token *tokens, int32_t length,
                                         const guess *draft, int32_t position) {
    return position < length ? tokens[position] : draft[position - length].token;
}

#endif
