#include "hub/hub.h"

#include "hub/cache_search.h"
#include "hub/old_cache.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* The hub's own limit on an owner's or a repository's name. */
enum { NAME_SIZE_MAX = 96 };

/* ---- References ------------------------------------------------------------------------------ */

/* The size of the name that `text` starts with, or 0. None starts with a dot, so none is "..". */
static size_t name_size(const char *text) {
    size_t size = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-");
    return size <= NAME_SIZE_MAX && *text != '.' && *text != '-' ? size : 0;
}

/* The size of the owner/repo that `text` has before its end or a colon, or 0. */
static size_t repo_size(const char *text) {
    size_t owner = name_size(text);
    size_t name = owner > 0 && text[owner] == '/' ? name_size(text + owner + 1) : 0;
    size_t size = owner + 1 + name;
    return name > 0 && (text[size] == '\0' || text[size] == ':') ? size : 0;
}

bool hub_is_reference(const char *text) {
    size_t size = repo_size(text);
    size_t extension = strlen(".gguf");
    return size > 0 && (size < extension || text[size] == ':' ||
                        strcasecmp(text + size - extension, ".gguf") != 0);
}

/* ---- Fetching -------------------------------------------------------------------------------- */

typedef struct {
    hub_reference wanted;
    hub_client client;
    hub_cache cache;
    json_t *listing;
    hub_files files;
    char path[HUB_PATH_MAX]; /* of the first file, once it is found */

    /* Only for a projector. */
    const char *model_path;
    char commit[HUB_PATH_MAX];
} fetch;

static reins_status ask_for_listing(fetch *self, reins_error *error) {
    if (settings_offline()) {
        return error_input(error,
                           "%s%s%.80s is not in the cache, and Reins was told to stay offline (%s)",
                           self->wanted.repo, *self->wanted.selector ? ":" : "",
                           self->wanted.selector, settings_offline());
    }
    return hub_list(&self->client, &self->listing, error);
}

static reins_status locate(fetch *self, reins_error *error) {
    TRY(cache_locate(&self->cache, self->wanted.repo, error));
    if (old_cache_search(&self->wanted, self->path) ||
        cache_search(&self->cache, &self->wanted, SEARCH_EXACT, self->path)) {
        return REINS_OK;
    }
    reins_status status = ask_for_listing(self, error);
    if (status != REINS_OK && !hub_interrupted(&self->client) &&
        cache_search(&self->cache, &self->wanted, SEARCH_NEAREST, self->path)) {
        (void)fprintf(stderr, "using %s from the cache, for want of the hub's listing: %s\n",
                      path_name(self->path), settings_offline() ? "offline" : error->message);
        return REINS_OK;
    }
    TRY(status);
    TRY(hub_choose(self->listing, &self->wanted, CHOOSE_BEST, &self->files, error));
    TRY(cache_fill(&self->cache, &self->client, self->listing, &self->files, error));
    return cache_snapshot_path(&self->cache, listing_commit(self->listing), &self->files.at[0],
                               self->path, error);
}

static bool is_cached(const hub_file *file, void *user) {
    const fetch *self = user;
    return cache_holds(&self->cache, self->commit, file);
}

static reins_status locate_projector(fetch *self, reins_error *error) {
    char snapshots[HUB_PATH_MAX];
    TRY(cache_locate(&self->cache, self->wanted.repo, error));
    TRY(path_format(snapshots, error, "%s/snapshots/", self->cache.folder));
    if (strncmp(self->model_path, snapshots, strlen(snapshots)) != 0) {
        return REINS_OK; /* it is in the first release's cache, which has no projectors */
    }
    const char *commit = self->model_path + strlen(snapshots);
    int commit_size = (int)strcspn(commit, "/");
    TRY(path_format(self->commit, error, "%.*s", commit_size, commit));
    self->listing = cache_listing_of(&self->cache, self->commit);
    TRY(listing_files(self->listing, &self->files, error));
    const hub_file *found =
        hub_choose_projector(&self->files, commit + commit_size + 1, is_cached, self);
    if (!found) {
        return REINS_OK;
    }
    if (!is_cached(found, self)) {
        hub_files one = {(hub_file *)found, 1, 1};
        TRY(settings_offline()
                ? error_input(error, "%s is not in the cache, and Reins was told to stay offline",
                              found->path)
                : cache_fill(&self->cache, &self->client, self->listing, &one, error));
    }
    return cache_snapshot_path(&self->cache, self->commit, found, self->path, error);
}

/* Fetches the projector of the model at `model_path`, or if that is NULL the model. */
static reins_status fetch_file(const char *reference, const char *model_path,
                               const volatile sig_atomic_t *interrupted, buffer *path,
                               reins_error *error) {
    reins_error unread;
    error = error ? error : &unread;
    size_t size = repo_size(reference);
    if (size == 0) {
        return error_input(error, "\"%.80s\" is not of the form owner/repo[:file-or-quantisation]",
                           reference);
    }
    char repo[2 * NAME_SIZE_MAX + 2] = "";
    memcpy(repo, reference, size);
    fetch self = {.wanted = {repo, reference[size] == ':' ? reference + size + 1 : ""},
                  .client = {.repo = repo, .interrupted = interrupted},
                  .model_path = model_path};

    reins_status status = model_path ? locate_projector(&self, error) : locate(&self, error);
    hub_client_free(&self.client);
    json_decref(self.listing);
    array_free(&self.files);
    if (status != REINS_OK || self.path[0] == '\0') {
        return status;
    }
    path->count = 0;
    return buffer_append(path, self.path, strlen(self.path)) ? REINS_OK : error_memory(error);
}

reins_status hub_fetch(const char *reference, const volatile sig_atomic_t *interrupted,
                       buffer *path, reins_error *error) {
    return fetch_file(reference, NULL, interrupted, path, error);
}

reins_status hub_fetch_projector(const char *reference, const char *model_path,
                                 const volatile sig_atomic_t *interrupted, buffer *path,
                                 reins_error *error) {
    return fetch_file(reference, model_path, interrupted, path, error);
}
