/* From a user's JSON schema to the one that llguidance gets. It passes over keywords that it
 * doesn't know, so a slip like "maxlength" has to be caught here. */
#ifndef REINS_SCHEMA_SOURCE_H
#define REINS_SCHEMA_SOURCE_H

#include "core/array.h"
#include "reins.h"

#include <jansson.h>

enum { SCHEMA_BYTES_MAX = 1 << 20 };

/* Checks each keyword, drops the annotations and adds our rule for whitespace. `*prepared` is the
 * caller's to free. An error in the JSON itself has its line and column. */
reins_status schema_prepare(slice source, char **prepared, reins_error *error);

/* Its two halves. With `lenient`, a keyword that can't be enforced is dropped, not refused. The
 * text is the caller's to free, and NULL if memory runs out. */
reins_status schema_review(json_t *schema, bool lenient, reins_error *error);
char *schema_dump(const json_t *reviewed, bool lenient);

#endif
