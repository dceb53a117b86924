/* Models by name from the Hugging Face hub, kept in its standard cache.
 * docs/reference/downloads.md has the rules. */
#ifndef REINS_HUB_H
#define REINS_HUB_H

#include "core/array.h"
#include "reins.h"

#include <signal.h>

/* Whether `text` has the form owner/repo[:file-or-quantisation], with a repo that isn't named like
 * a GGUF file. Doesn't look at the disk. */
bool hub_is_reference(const char *text);

/* Replaces `*path` with the local path of the file that `reference` names, or of the first part of
 * a split GGUF, whose other parts lie beside it. Downloads what the cache lacks, with progress on
 * standard error, and gives up within a second of `*interrupted` being set; it may be NULL.
 *
 * A name that the hub doesn't have or refuses is REINS_ERROR_INPUT. Trouble with the network or the
 * disk, and an interruption, are REINS_ERROR_FAILED, and the next call resumes.
 *
 * Call it from one thread at a time. Any number of processes may share the cache. */
reins_status hub_fetch(const char *reference, const volatile sig_atomic_t *interrupted,
                       buffer *path, reins_error *error);

/* Likewise for the projector (mmproj) of a model that hub_fetch has put at `model_path`, from the
 * same commit. If there is none, `*path` is left as it is. The hub is asked only for a file that
 * the cache knows of and lacks. */
reins_status hub_fetch_projector(const char *reference, const char *model_path,
                                 const volatile sig_atomic_t *interrupted, buffer *path,
                                 reins_error *error);

#endif
