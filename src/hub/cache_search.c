#include "hub/cache_search.h"

#include "core/slice.h"
#include "hub/checksum.h"

#include <stdio.h>

typedef struct {
    const hub_cache *cache;
    const hub_reference *wanted;
    search_mode mode;
    char main[SHA256_DIGITS + 1]; /* the commit in refs/main, or empty */
} search;

static void read_main(search *self) {
    char path[HUB_PATH_MAX];
    char bytes[2 * SHA256_DIGITS];
    if (path_format(path, NULL, "%s/refs/main", self->cache->folder) == REINS_OK) {
        slice commit = slice_strip_end(path_read(path, bytes, sizeof bytes));
        (void)snprintf(self->main, sizeof self->main, "%.*s", (int)commit.size, commit.bytes);
    }
}

/* A listing of the files that a snapshot has. */
static json_t *list_snapshot(const hub_cache *cache, const char *commit) {
    char top[HUB_PATH_MAX];
    if (path_format(top, NULL, "%s/snapshots/%s", cache->folder, commit) != REINS_OK) {
        return NULL;
    }
    json_t *files = json_array();
    string_list paths = {0}; /* grows as folders turn up in it */
    path_list(top, &paths);
    for (size_t i = 0; i < string_list_count(&paths); i++) {
        char path[HUB_PATH_MAX];
        (void)snprintf(path, sizeof path, "%s", string_list_get(&paths, i).bytes);
        json_int_t size = path_file_size(path);
        if (size < 0) {
            path_list(path, &paths);
        } else {
            json_array_append_new(files, json_pack("{s:s, s:s, s:I}", "type", "file", "path",
                                                   path + strlen(top) + 1, "size", size));
        }
    }
    string_list_free(&paths);
    return json_pack("{s:o}", "files", files);
}

json_t *cache_listing_of(const hub_cache *cache, const char *commit) {
    char path[HUB_PATH_MAX];
    json_t *kept = cache_listing_path(cache, commit, path, NULL) == REINS_OK
                       ? json_load_file(path, 0, NULL)
                       : NULL;
    return kept ? kept : list_snapshot(cache, commit);
}

static bool search_snapshot(const search *self, const char *commit, char path[HUB_PATH_MAX]) {
    if (!checksum_is_valid(commit)) {
        return false;
    }
    json_t *listing = NULL;
    choice_rule rule = CHOOSE_BEST;
    if (self->mode == SEARCH_NEAREST) {
        listing = list_snapshot(self->cache, commit);
        rule = CHOOSE_NEAREST;
    } else if (cache_listing_path(self->cache, commit, path, NULL) == REINS_OK) {
        listing = json_load_file(path, 0, NULL);
        if (!listing && strcmp(commit, self->main) == 0) {
            listing = list_snapshot(self->cache, commit);
            rule = CHOOSE_CERTAIN;
        }
    }
    hub_files files = {0};
    bool found = hub_choose(listing, self->wanted, rule, &files, NULL) == REINS_OK &&
                 cache_snapshot_path(self->cache, commit, &files.at[0], path, NULL) == REINS_OK;
    for (size_t i = 0; found && i < files.count; i++) {
        found = cache_holds(self->cache, commit, &files.at[i]);
    }
    array_free(&files);
    json_decref(listing);
    return found;
}

bool cache_search(const hub_cache *cache, const hub_reference *wanted, search_mode mode,
                  char path[HUB_PATH_MAX]) {
    search self = {.cache = cache, .wanted = wanted, .mode = mode};
    read_main(&self);
    if (search_snapshot(&self, self.main, path)) {
        return true;
    }
    string_list commits = {0};
    if (path_format(path, NULL, "%s/snapshots", cache->folder) == REINS_OK) {
        path_list(path, &commits);
    }
    bool found = false;
    for (size_t i = 0; !found && i < string_list_count(&commits); i++) {
        found = search_snapshot(&self, path_name(string_list_get(&commits, i).bytes), path);
    }
    string_list_free(&commits);
    return found;
}
