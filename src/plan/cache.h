/* A cache of immutable values, keyed by the bytes that they were made from. Any thread may use it.
 */
#ifndef REINS_PLAN_CACHE_H
#define REINS_PLAN_CACHE_H

#include "core/array.h"
#include "core/cancel.h"

#include <pthread.h>

enum {
    /* Of the entries that nobody holds, the most recent are kept, within these bounds. */
    IDLE_ENTRIES_MAX = 64,
    IDLE_BYTES_MAX = 64 << 20,

    /* Smaller entries count by their number alone, so no large one can push them out. */
    LARGE_ENTRY_BYTES = IDLE_BYTES_MAX / IDLE_ENTRIES_MAX,

    HELD_BYTES_MAX = 512 << 20, /* of the large entries that are in use, unless there is just one */
    MAKERS_MAX = 16,            /* at once; making a value may take many times its size */
};

typedef struct cache_entry {
    struct cache_entry *next; /* less recently used */
    void *value;              /* NULL while it is being made */
    void (*free_value)(void *value);
    size_t holders, key_size;
    size_t bytes; /* of the key and the value */
    char key[];
} cache_entry;

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t made;
    cache_entry *first;
    int32_t makers;
    int64_t hits, misses;
} cache;

#define CACHE_EMPTY ((cache){.lock = PTHREAD_MUTEX_INITIALIZER, .made = PTHREAD_COND_INITIALIZER})

typedef struct {
    reins_status (*make)(const void *user, void **value, size_t *bytes, reins_error *error);
    void (*free_value)(void *value);
    const void *user;
    cancel_check cancel; /* asked while it waits for other makers */
} recipe;

/* Holds the entry for `key`. If there is none it is made, while others who want it wait.
 * Past HELD_BYTES_MAX, that fails with REINS_ERROR_MEMORY. */
reins_status cache_hold(cache *self, slice key, recipe how, cache_entry **held, reins_error *error);

/* Accepts NULL for `held`. */
void cache_release(cache *self, cache_entry *held);

void cache_count(cache *self, int64_t *hits, int64_t *misses);

/* No entry may still be held. */
void cache_free(cache *self);

#endif
