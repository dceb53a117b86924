/* Sets of places in a program, each stored once, so that equal sets have equal ids. */
#ifndef REINS_GBNF_SETS_H
#define REINS_GBNF_SETS_H

#include "core/array.h"

#include <stdint.h>

typedef int32_t set_id;
enum { EMPTY_SET = 0 };

/* An instruction, and the places at which matching goes on once its rule has returned. */
typedef struct {
    int32_t at;
    set_id returns;
} gbnf_item;

typedef ARRAY(gbnf_item) item_list;

/* A set only refers to sets with lower ids. */
typedef struct {
    item_list items; /* set after set, each in order */
    ARRAY(size_t) ends;
    set_id *table; /* open addressing; EMPTY_SET marks a free slot */
    size_t table_size;
} set_store;

/* Fills a zeroed store with the empty set. Like the others, returns false if memory runs out. */
bool sets_init(set_store *self);
void sets_free(set_store *self);

/* Finds or adds the set of these items, which it sorts. They may repeat. */
bool sets_intern(set_store *self, item_list *items, set_id *id);

/* Drops every set that `roots` don't lead to, and gives the roots their new ids. */
bool sets_collect(set_store *self, set_id *roots, size_t count);

typedef struct {
    const gbnf_item *at;
    size_t count;
} item_span;

/* Valid until a set is added. */
static inline item_span sets_get(const set_store *self, set_id id) {
    size_t start = id == EMPTY_SET ? 0 : self->ends.at[id - 1];
    return (item_span){self->items.at + start, self->ends.at[id] - start};
}

static inline uint64_t item_hash(gbnf_item item, uint64_t seed) {
    uint64_t bits = (uint64_t)(uint32_t)item.at << 32 | (uint32_t)item.returns;
    bits = (bits ^ seed) * 0x9E3779B97F4A7C15U;
    return bits ^ (bits >> 32);
}

#endif
