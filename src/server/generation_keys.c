#include "server/generation_keys.h"

#include "core/slice.h"

bool generation_keys_add(const http_request *from, slice key, order *of, keyed_generation *added) {
    server *at = from->server;
    if (!buffer_append(&added->key, key.bytes, key.size) || !buffer_append(&added->text, "", 0)) {
        return false;
    }
    added->of = of;
    added->api_key = gate_key_number(&at->gate, from->call);
    pthread_mutex_lock(&at->lock);
    added->next = at->keyed;
    at->keyed = added;
    pthread_mutex_unlock(&at->lock);
    return true;
}

bool generation_keys_add_text(server *at, keyed_generation *to, slice text) {
    if (!to->of) {
        return true;
    }
    pthread_mutex_lock(&at->lock);
    bool is_added = buffer_append(&to->text, text.bytes, text.size);
    pthread_mutex_unlock(&at->lock);
    return is_added;
}

void generation_keys_remove(server *at, keyed_generation *entry) {
    if (entry->of) {
        pthread_mutex_lock(&at->lock);
        keyed_generation **link = &at->keyed;
        while (*link != entry) {
            link = &(*link)->next;
        }
        *link = entry->next;
        pthread_mutex_unlock(&at->lock);
    }
    array_free(&entry->key);
    array_free(&entry->text);
}

/* The first from `entry` on that matches, or NULL. No listed key is empty. */
static keyed_generation *find(keyed_generation *entry, size_t api_key, slice key) {
    while (entry && (entry->api_key != api_key || entry->key.count != key.size ||
                     memcmp(entry->key.at, key.bytes, key.size) != 0)) {
        entry = entry->next;
    }
    return entry;
}

bool generation_keys_abort(const http_request *from, slice key) {
    server *at = from->server;
    size_t api_key = gate_key_number(&at->gate, from->call);
    bool is_found = false;
    pthread_mutex_lock(&at->lock);
    for (keyed_generation *each = at->keyed; (each = find(each, api_key, key)); each = each->next) {
        each->of->is_cut_short = is_found = true;
    }
    pthread_mutex_unlock(&at->lock);
    return is_found;
}

json_t *generation_keys_text(const http_request *from, slice key) {
    server *at = from->server;
    size_t api_key = gate_key_number(&at->gate, from->call);
    pthread_mutex_lock(&at->lock);
    const keyed_generation *found = find(at->keyed, api_key, key);
    json_t *text = json_of_bytes(found ? (slice){found->text.at, found->text.count} : slice_of(""));
    pthread_mutex_unlock(&at->lock);
    return text;
}
