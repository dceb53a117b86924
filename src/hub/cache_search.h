/* Finding a model in the standard cache, without the network. */
#ifndef REINS_HUB_CACHE_SEARCH_H
#define REINS_HUB_CACHE_SEARCH_H

#include "hub/cache.h"

/* Other programs keep no listing for us, so of their snapshots we know only the files that they
 * fetched, and not whether they are of the main branch unless refs/main says so. */
typedef enum {
    SEARCH_EXACT,  /* the file that the hub's listing of the main branch led to, or would have */
    SEARCH_NEAREST /* the best that there is, of any commit */
} search_mode;

/* If all the wanted files are there, writes the path of the first. */
bool cache_search(const hub_cache *cache, const hub_reference *wanted, search_mode mode,
                  char path[HUB_PATH_MAX]);

/* A new listing of a commit: the hub's if the cache has kept it, else one of the snapshot's files.
 * NULL if memory runs out. */
json_t *cache_listing_of(const hub_cache *cache, const char *commit);

#endif
