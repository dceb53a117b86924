/* Ban lists as users keep them: an entry a line, or JSON. docs/bans.md has the formats. */
#ifndef REINS_REQUEST_LIST_TEXT_H
#define REINS_REQUEST_LIST_TEXT_H

#include "core/options.h"

/* Adds the entries to banned_strings or banned_regex. `text` is UTF-8 with no NUL and no byte-order
 * mark, and messages call it `name`. */
reins_status list_text_load(const char *name, slice text, reins_options *options, option_id list,
                            reins_error *error);

#endif
