#include "core/draft/ngram_table.h"

#include <stdlib.h>
#include <string.h>

enum { SLOT_COUNT = 1 << NGRAM_TABLE_BITS };

void ngram_table_free(ngram_table *self) {
    free(self->slots);
    *self = (ngram_table){0};
}

bool ngram_table_open(ngram_table *self) {
    if (!self->slots) {
        *self = (ngram_table){.slots = calloc(SLOT_COUNT, sizeof *self->slots), .era = 1};
    }
    return self->slots != NULL;
}

void ngram_table_clear(ngram_table *self) {
    self->used = 0;
    if (++self->era == 0) {
        memset(self->slots, 0, SLOT_COUNT * sizeof *self->slots);
        self->era = 1;
    }
}

static ngram_slot *slot_of(const ngram_table *self, uint64_t hash) {
    return &self->slots[hash >> (64 - NGRAM_TABLE_BITS)];
}

void ngram_table_put(ngram_table *self, uint64_t hash, reins_token token) {
    ngram_slot *slot = slot_of(self, hash);
    self->used += slot->era != self->era;
    *slot = (ngram_slot){token, (uint16_t)hash, self->era};
}

reins_token ngram_table_get(const ngram_table *self, uint64_t hash) {
    const ngram_slot *slot = slot_of(self, hash);
    return slot->era == self->era && slot->check == (uint16_t)hash ? slot->token : REINS_NO_TOKEN;
}
