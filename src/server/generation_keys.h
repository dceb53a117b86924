/* koboldcpp's `genkey`: a name that a client gives its request, by which it can later abort it or
 * ask for its text so far. A name counts only among the clients of one API key. */
#ifndef REINS_SERVER_GENERATION_KEYS_H
#define REINS_SERVER_GENERATION_KEYS_H

#include "server/http_request.h"

/* Zeroed, it is in no list. The server's lock guards it while it is in one. */
typedef struct keyed_generation {
    struct keyed_generation *next;
    order *of; /* NULL unless it is listed */
    size_t api_key;
    buffer key, text;
} keyed_generation;

/* These two return false if memory runs out. The second does nothing for one that isn't listed. */
bool generation_keys_add(const http_request *from, slice key, order *of, keyed_generation *added);
bool generation_keys_add_text(server *at, keyed_generation *to, slice text);

/* Frees it, listed or not. */
void generation_keys_remove(server *at, keyed_generation *entry);

/* Ends the open generations that have this key, as if they had reached their length. Returns
 * whether there were any. */
bool generation_keys_abort(const http_request *from, slice key);

/* A new string with the text so far of the newest of those; empty if there is none. */
json_t *generation_keys_text(const http_request *from, slice key);

#endif
