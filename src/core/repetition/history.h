/* The prompt and the output, with an index of where each short run of tokens (a gram) occurs.
 *
 * Grams of 1, 2 and 4 tokens are chained through hash tables, newest first:
 *
 *     position   0   1   2   3   4   5   6
 *     token      a   b   c   a   b   a   b          head["a b"] = 6
 *     link       -   -   -   -   1   -   4          6 -> 4 -> 1
 *
 * Adding a token sets one link and one head, and a rewind puts the head back from the link. An
 * order is only indexed once something asks for it.
 *
 * In a loop every position would be on one chain. So long periodic stretches are noted, and a
 * search leaps over the part of one whose surroundings recur a period later. */
#ifndef REINS_HISTORY_H
#define REINS_HISTORY_H

#include "core/vocab.h"

enum { GRAM_ORDERS = 3, NO_POSITION = -1 };

typedef struct {
    ARRAY(int32_t) links; /* for each position, the one before it in its bucket */
    int32_t *heads;
    int bits; /* there are 2^bits heads */
} gram_index;

/* Each token in [start, end) equals the one `period` before it. */
typedef struct {
    int32_t start, end, period;
} cycle;

/* Zeroed, it is empty. */
typedef struct {
    token_list tokens;
    gram_index grams[GRAM_ORDERS];
    ARRAY(cycle) cycles;
    int32_t examined; /* tokens that have been looked at for cycles */
} history;

void history_free(history *self);
bool history_push(history *self, reins_token token);
void history_rewind(history *self, int32_t length);

static inline int32_t history_length(const history *self) {
    return (int32_t)self->tokens.count;
}

/* Where the last `count` tokens start. A negative count means all. */
static inline int32_t history_window(const history *self, int32_t count) {
    return count < 0 ? 0 : MAX(history_length(self) - count, 0);
}

/* The size of the longest grams in the index that fit in `size` tokens: 0, 1, 2 or 4. */
static inline int32_t history_gram_for(int32_t size) {
    return size >= 4 ? 4 : MIN(size, 2);
}

/* Brings the index of grams of this size up to date. */
bool history_index(history *self, int32_t gram);

/* A walk through the earlier places at which the gram that ends at `end` also ends, newest first. A
 * place is left out if a later one, which is given, has the same `reach` tokens on both sides. */
typedef struct {
    const history *in;
    int32_t gram, end, first, reach;
    int32_t next;
    size_t cycles_left;
} history_search;

/* Looks no further back than position `first`. The grams must be indexed. */
history_search history_find(const history *self, int32_t gram, int32_t end, int32_t first,
                            int32_t reach);

/* NO_POSITION at the end. */
int32_t history_next(history_search *search);

/* What it has allocated. */
size_t history_bytes(const history *self);

#endif
