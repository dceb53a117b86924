/* ngram-mod's table, from the hash of an n-gram to the token that last followed it. It has a fixed
 * size of 8 MiB, and a new entry replaces whatever was in its slot. */
#ifndef REINS_DRAFT_NGRAM_TABLE_H
#define REINS_DRAFT_NGRAM_TABLE_H

#include "reins.h"

#include <stdbool.h>

/* With more than NGRAM_TABLE_FULL slots in use, it is too full. */
enum { NGRAM_TABLE_BITS = 20, NGRAM_TABLE_FULL = 1 << (NGRAM_TABLE_BITS - 2) };

typedef struct {
    reins_token token;
    uint16_t check; /* more bits of the hash */
    uint16_t era;   /* the slot is in use if this is the table's */
} ngram_slot;

/* Zeroed, it is empty. */
typedef struct {
    ngram_slot *slots;
    int32_t used;
    uint16_t era;
} ngram_table;

void ngram_table_free(ngram_table *self);

/* Allocates the slots, once. The functions below need them. */
bool ngram_table_open(ngram_table *self);

/* Takes constant time, but for one call in 65,535. */
void ngram_table_clear(ngram_table *self);

void ngram_table_put(ngram_table *self, uint64_t hash, reins_token token);

/* REINS_NO_TOKEN if there is none. */
reins_token ngram_table_get(const ngram_table *self, uint64_t hash);

#endif
