/* A grammar for the simulator: a random automaton over bytes. Its matcher holds Reins to the
 * contract of grammar.h. */
#ifndef REINS_TOY_GRAMMAR_H
#define REINS_TOY_GRAMMAR_H

#include "core/grammar/grammar.h"
#include "support/testing.h"

enum { TOY_REFUSES = -1 };

typedef struct {
    grammar table;
    const reins_vocab *vocab;
    uint64_t key;
    int allowed_of_8; /* the share of bytes that a state takes */
} toy_grammar;

toy_grammar toy_grammar_of(const reins_vocab *vocab, dice *from);

/* The state after a token, or TOY_REFUSES. The first state is 0. */
int toy_grammar_step(const toy_grammar *self, int state, reins_token token);

#endif
