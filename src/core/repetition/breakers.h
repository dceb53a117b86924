/* DRY's sequence breakers: texts that no repeat reaches across. */
#ifndef REINS_BREAKERS_H
#define REINS_BREAKERS_H

#include "core/automaton.h"
#include "core/options.h"
#include "core/vocab.h"

enum { BREAKER_TAIL_MAX = 20 };

/* One way for a breaker to span tokens: a token ends with its first bytes, and the usual spelling
 * of the rest follows. */
typedef struct {
    uint32_t breaker, head_size;
    uint32_t first_token, tail_length;
} breaker_split;

typedef struct {
    string_list texts;
    automaton finder;
    ARRAY(breaker_split) splits;
    token_list tails;
} breakers;

/* Compiles into a zeroed struct, which is to be freed either way. `vocab` may be NULL. Left
 * zeroed, it has none. */
reins_status breakers_compile(breakers *self, const reins_options *options,
                              const reins_vocab *vocab, reins_error *error);
void breakers_free(breakers *self);

/* Whether the token holds a whole breaker. */
bool breakers_within(const breakers *self, const reins_vocab *vocab, reins_token token);

/* How many of the `count` tokens follow the last breaker among them. */
int32_t breakers_distance(const breakers *self, const reins_vocab *vocab, const reins_token *tokens,
                          int32_t count);

#endif
