/* The forms in which clients send lists. In all of them, an empty entry is none. */
#ifndef REINS_REQUEST_LISTS_H
#define REINS_REQUEST_LISTS_H

#include "core/options.h"

#include <jansson.h>

reins_status list_add(reins_options *options, option_id id, slice entry, reins_error *error);

/* Adds a field's entries to a list option. `value` may be NULL. Without a `vocab`, a bias can't
 * name its tokens by their text. */
reins_status list_apply(reins_options *options, option_id id, const json_t *value,
                        const reins_vocab *vocab, reins_error *error);

/* Flags tell an allowlist's stages by their order, which the members of an object lack. So `rules`
 * has an array for each stage, unless there is only the first. Either may be NULL. */
reins_status list_apply_stages(reins_options *options, const json_t *rules, const json_t *keywords,
                               reins_error *error);

#endif
