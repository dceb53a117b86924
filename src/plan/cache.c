#include "plan/cache.h"

#include "core/clock.h"
#include "core/error.h"

#include <string.h>

/* The link to the entry, or the one at the list's end. */
static cache_entry **find(cache *self, slice key) {
    cache_entry **link = &self->first;
    while (*link &&
           ((*link)->key_size != key.size || memcmp((*link)->key, key.bytes, key.size) != 0)) {
        link = &(*link)->next;
    }
    return link;
}

static void unlink_entry(cache *self, const cache_entry *entry) {
    for (cache_entry **link = &self->first; *link; link = &(*link)->next) {
        if (*link == entry) {
            *link = entry->next;
            return;
        }
    }
}

/* Waits until the key has a value, or it is the caller's turn to make one. */
static reins_status await(cache *self, slice key, cancel_check cancel, reins_error *error) {
    for (const cache_entry *entry;
         (entry = *find(self, key)) ? !entry->value : self->makers == MAKERS_MAX;) {
        struct timespec until = clock_deadline(CANCEL_POLL_MS);
        pthread_cond_timedwait(&self->made, &self->lock, &until);
        TRY(cancel_poll(cancel, error));
    }
    return REINS_OK;
}

/* Holds the entry and moves it to the front. A new one has no value. */
static reins_status take(cache *self, slice key, cancel_check cancel, cache_entry **taken,
                         reins_error *error) {
    TRY(await(self, key, cancel, error));
    cache_entry *entry = *find(self, key);
    if (entry) {
        self->hits++;
        unlink_entry(self, entry);
    } else if ((entry = malloc(sizeof *entry + key.size))) {
        self->misses++;
        self->makers++;
        *entry = (cache_entry){.key_size = key.size};
        memcpy(entry->key, key.bytes, key.size);
    } else {
        return error_memory(error);
    }
    entry->holders++;
    entry->next = self->first;
    *taken = self->first = entry;
    return REINS_OK;
}

static bool is_large(const cache_entry *entry) {
    return entry->bytes > LARGE_ENTRY_BYTES;
}

static reins_status check_room(const cache *self, size_t bytes, reins_error *error) {
    size_t held = 0;
    for (const cache_entry *each = self->first; each; each = each->next) {
        held += each->holders > 0 && is_large(each) ? each->bytes : 0;
    }
    return bytes <= LARGE_ENTRY_BYTES || held == 0 || held + bytes <= HELD_BYTES_MAX
               ? REINS_OK
               : error_set(error, REINS_ERROR_MEMORY,
                           "too many large grammars or rules are in use; try again");
}

/* After a failure the entry is gone. */
static reins_status fill(cache *self, cache_entry *entry, recipe how, reins_error *error) {
    void *value = NULL;
    size_t bytes = 0;
    reins_status status = how.make(how.user, &value, &bytes, error);
    pthread_mutex_lock(&self->lock);
    status = status == REINS_OK ? check_room(self, entry->key_size + bytes, error) : status;
    if (status == REINS_OK) {
        entry->value = value;
        entry->free_value = how.free_value;
        entry->bytes = entry->key_size + bytes;
    } else {
        unlink_entry(self, entry);
        free(entry);
    }
    self->makers--;
    pthread_cond_broadcast(&self->made);
    pthread_mutex_unlock(&self->lock);
    if (status != REINS_OK && value) {
        how.free_value(value);
    }
    return status;
}

reins_status cache_hold(cache *self, slice key, recipe how, cache_entry **held,
                        reins_error *error) {
    cache_entry *entry = NULL;
    pthread_mutex_lock(&self->lock);
    reins_status status = take(self, key, how.cancel, &entry, error);
    pthread_mutex_unlock(&self->lock);
    TRY(status);
    TRY(entry->value ? REINS_OK : fill(self, entry, how, error));
    *held = entry;
    return REINS_OK;
}

static void free_entries(cache_entry *entry) {
    while (entry) {
        cache_entry *next = entry->next;
        entry->free_value(entry->value);
        free(entry);
        entry = next;
    }
}

/* Returns a list of the entries that it took out. The most recent large one stays whatever its
 * size, since a client sends its one long list again and again. */
static cache_entry *evict(cache *self) {
    cache_entry *evicted = NULL;
    size_t count = 0;
    size_t bytes = 0;
    for (cache_entry **link = &self->first; *link;) {
        cache_entry *entry = *link;
        bool is_idle = entry->holders == 0;
        if (is_idle && (count == IDLE_ENTRIES_MAX ||
                        (is_large(entry) && bytes > 0 && bytes + entry->bytes > IDLE_BYTES_MAX))) {
            *link = entry->next;
            entry->next = evicted;
            evicted = entry;
        } else {
            count += is_idle;
            bytes += is_idle && is_large(entry) ? entry->bytes : 0;
            link = &entry->next;
        }
    }
    return evicted;
}

void cache_release(cache *self, cache_entry *held) {
    if (held) {
        pthread_mutex_lock(&self->lock);
        cache_entry *evicted = --held->holders == 0 ? evict(self) : NULL;
        pthread_mutex_unlock(&self->lock);
        free_entries(evicted);
    }
}

void cache_count(cache *self, int64_t *hits, int64_t *misses) {
    pthread_mutex_lock(&self->lock);
    *hits = self->hits;
    *misses = self->misses;
    pthread_mutex_unlock(&self->lock);
}

void cache_free(cache *self) {
    free_entries(self->first);
    pthread_cond_destroy(&self->made);
    pthread_mutex_destroy(&self->lock);
}
