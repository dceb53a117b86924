#include "core/gbnf/sets.h"

#include <string.h>

bool sets_init(set_store *self) {
    return array_reserve(&self->items, 1) && array_push(&self->ends, 0);
}

void sets_free(set_store *self) {
    array_free(&self->items);
    array_free(&self->ends);
    free(self->table);
}

/* The slot that holds this set, or the free one where it would go. */
static set_id *slot_of(const set_store *self, item_span wanted) {
    uint64_t hash = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        hash = item_hash(wanted.at[i], hash);
    }
    for (;; hash++) {
        set_id *slot = &self->table[hash & (self->table_size - 1)];
        item_span held = sets_get(self, *slot);
        if (*slot == EMPTY_SET || (held.count == wanted.count &&
                                   memcmp(held.at, wanted.at, held.count * sizeof *held.at) == 0)) {
            return slot;
        }
    }
}

static bool make_room(set_store *self) {
    if (2 * self->ends.count < self->table_size) {
        return true;
    }
    size_t size = MAX(2 * self->table_size, 64);
    set_id *table = calloc(size, sizeof *table);
    if (!table) {
        return false;
    }
    free(self->table);
    self->table = table;
    self->table_size = size;
    for (set_id id = 1; (size_t)id < self->ends.count; id++) {
        *slot_of(self, sets_get(self, id)) = id;
    }
    return true;
}

static int compare_items(const void *a, const void *b) {
    const gbnf_item *first = a;
    const gbnf_item *second = b;
    return first->at != second->at ? first->at - second->at : first->returns - second->returns;
}

static void sort_without_repeats(item_list *items) {
    qsort(items->at, items->count, sizeof *items->at, compare_items);
    size_t kept = 1;
    for (size_t i = 1; i < items->count; i++) {
        if (compare_items(&items->at[kept - 1], &items->at[i]) != 0) {
            items->at[kept++] = items->at[i];
        }
    }
    items->count = kept;
}

bool sets_intern(set_store *self, item_list *items, set_id *id) {
    if (items->count == 0) {
        *id = EMPTY_SET;
        return true;
    }
    sort_without_repeats(items);
    if (!make_room(self) || !array_room(&self->items, items->count) ||
        !array_room(&self->ends, 1)) {
        return false;
    }
    set_id *slot = slot_of(self, (item_span){items->at, items->count});
    if (*slot == EMPTY_SET) {
        memcpy(self->items.at + self->items.count, items->at, items->count * sizeof *items->at);
        self->items.count += items->count;
        *slot = (set_id)self->ends.count;
        self->ends.at[self->ends.count++] = self->items.count;
    }
    *id = *slot;
    return true;
}

/* `new_ids` comes with a nonzero value for each root. Since sets only refer to earlier ones, one
 * pass down marks all that are needed, and one pass up copies them. */
static bool copy_needed(const set_store *from, set_store *to, set_id *new_ids) {
    for (set_id id = (set_id)from->ends.count - 1; id > EMPTY_SET; id--) {
        item_span set = sets_get(from, id);
        for (size_t i = 0; new_ids[id] && i < set.count; i++) {
            new_ids[set.at[i].returns] = 1;
        }
    }
    new_ids[EMPTY_SET] = EMPTY_SET;
    item_list copy = {0};
    bool copied = true;
    for (set_id id = 1; copied && (size_t)id < from->ends.count; id++) {
        item_span set = sets_get(from, id);
        copy.count = 0;
        for (size_t i = 0; copied && new_ids[id] && i < set.count; i++) {
            copied = array_push(&copy, (gbnf_item){set.at[i].at, new_ids[set.at[i].returns]});
        }
        copied = copied && sets_intern(to, &copy, &new_ids[id]);
    }
    array_free(&copy);
    return copied;
}

bool sets_collect(set_store *self, set_id *roots, size_t count) {
    set_id *new_ids = calloc(self->ends.count, sizeof *new_ids);
    if (!new_ids) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        new_ids[roots[i]] = 1;
    }
    set_store kept = {0};
    bool copied = sets_init(&kept) && copy_needed(self, &kept, new_ids);
    sets_free(copied ? self : &kept);
    if (copied) {
        *self = kept;
        for (size_t i = 0; i < count; i++) {
            roots[i] = new_ids[roots[i]];
        }
    }
    free(new_ids);
    return copied;
}
