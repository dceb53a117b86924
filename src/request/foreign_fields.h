/* Settings of SillyTavern, koboldcpp and KoboldAI Lite that are more than an option under another
 * name. Each means what it means in that program. */
#ifndef REINS_REQUEST_FOREIGN_FIELDS_H
#define REINS_REQUEST_FOREIGN_FIELDS_H

#include "core/options.h"

#include <jansson.h>

/* Some exports hold the settings in an object of their own. This moves them up into `root`, and
 * gives their names the usual letter case. */
reins_status foreign_fields_tidy(json_t *root, reins_error *error);

/* Puts them over `options`, which have the other fields of `root` already. */
reins_status foreign_fields_apply(const json_t *root, reins_options *options, reins_error *error);

/* For a request that was meant for koboldcpp, where a `dry_penalty_last_n` of 0 is the whole
 * context, and not off. */
void foreign_fields_read_as_koboldcpp(const json_t *root, reins_options *options);

/* KoboldAI Lite's `eos_ban_mode`. A bypassed end token is written, but ends nothing. */
typedef enum { LITE_END_ALLOWED, LITE_END_BANNED, LITE_END_BYPASSED } lite_end_mode;

lite_end_mode foreign_fields_end_mode(const json_t *root);

/* Whether `root` has `samplers`, which then outweighs koboldcpp's `sampler_order`. */
bool foreign_fields_name_samplers(const json_t *root);

/* Whether a `sampler_order` is the one that those programs start with. */
bool foreign_fields_is_usual_order(const json_t *order);

#endif
