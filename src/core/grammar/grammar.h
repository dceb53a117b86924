/* What libreins needs of a grammar. core/gbnf fills these tables for GBNF, llguidance for JSON
 * schemas, and the tests with grammars of their own.
 *
 * A matcher holds a sequence of tokens, at first empty, and says which may come next. The answer
 * depends on that sequence alone. A token that ends generation is allowed exactly where the text is
 * complete, and is never pushed. */
#ifndef REINS_GRAMMAR_H
#define REINS_GRAMMAR_H

#include "core/array.h"
#include "core/work_budget.h"
#include "reins.h"

#include <stdbool.h>

typedef struct grammar_matcher grammar_matcher;

/* What a matcher is told when its tokens are checked. */
typedef struct {
    bool is_end;      /* a token that ends generation follows them */
    int32_t earliest; /* the first token that can still be taken back */
    int32_t attempt;  /* the rewinds since that one was reached */
    uint64_t noise;   /* for a choice among tokens that could all be at fault */
} grammar_check;

enum { NO_FAULT = -1 };

/* For a matcher that allows more than is valid. It says which tokens to hold back, and finds fault
 * with them once it can tell. */
typedef struct {
    /* Sets `*blamed` to NO_FAULT, or to the index of a token to take back. The end has the index
     * after the last. */
    reins_status (*check)(grammar_matcher *self, const grammar_check *how, int32_t *blamed,
                          reins_error *error);

    /* The first token that a later check may blame. NULL if that is always the last. */
    int32_t (*held_from)(const grammar_matcher *self);

    /* Of a token that may come next: whether it passes the check, and isn't known to need luck
     * later. Only those are drawn where a rewind has failed, or there can be none. */
    reins_status (*is_safe)(grammar_matcher *self, reins_token token, bool *safe,
                            reins_error *error);

    /* Of such a token: whether it only puts off, or spells the long way, what must come. */
    bool (*is_detour)(grammar_matcher *self, reins_token token);
} grammar_checks;

/* Used by one thread at a time. After a failure it can only be rewound and freed. */
struct grammar_matcher {
    /* Keeps, in order, those of up to a few hundred tokens that may come next. */
    reins_status (*filter)(grammar_matcher *self, reins_token *tokens, int32_t *count,
                           reins_error *error);

    /* The same for the whole vocabulary: bit `token % 32` of word `token / 32` is set if the token
     * may come next. The words last until the next call on the matcher. */
    reins_status (*mask)(grammar_matcher *self, const uint32_t **words, reins_error *error);

    /* Adds a token that may come next. */
    reins_status (*push)(grammar_matcher *self, reins_token token, reins_error *error);

    /* Keeps the first `length` tokens. It costs no more than those that it takes back. */
    void (*rewind)(grammar_matcher *self, int32_t length);

    /* No later rewind will keep fewer than `length` tokens. */
    void (*settle)(grammar_matcher *self, int32_t length);

    void (*free)(grammar_matcher *self);

    const grammar_checks *checks; /* NULL if all that it allows is valid */

    /* Set only around a `filter` or a `mask` that will be called again if it returns REINS_YIELDED.
     * A slow one may then ask the budget, and must get further with each call. */
    work_budget *budget;
};

/* What part of a reply a grammar describes. One that has calls describes their tag too, and takes
 * hidden tokens for the text that they spell. */
typedef enum {
    GRAMMAR_OF_ANSWER,
    GRAMMAR_OF_CALLS,      /* if any come; the answer before them is free */
    GRAMMAR_OF_CALLS_ONLY, /* which take the answer's place */
    GRAMMAR_OF_EITHER,
} grammar_scope;

typedef reins_grammar grammar;

/* Compiled for one vocabulary. Immutable, shared between threads, and outlives its matchers. */
struct reins_grammar {
    reins_status (*start)(const grammar *self, grammar_matcher **matcher, reins_error *error);
    void (*free)(grammar *self);
    grammar_scope scope;
    const reins_vocab *vocab; /* that it is for; NULL if whoever compiled it answers for that */
    size_t bytes;             /* about the memory that it holds */
    const string_list
        *keys; /* of JSON objects, in the order that a model is likely to keep; or NULL */
};

#endif
