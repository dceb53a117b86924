/* From a user's JSON schema to the one that llguidance gets. It passes over keywords that it
 * doesn't know, so a slip like "maxlength" has to be caught here. */
#ifndef REINS_SCHEMA_SOURCE_H
#define REINS_SCHEMA_SOURCE_H

#include "core/array.h"
#include "reins.h"

enum { SCHEMA_BYTES_MAX = 1 << 20 };

/* Checks each keyword, drops the annotations and adds our rule for whitespace. `*prepared` is the
 * caller's to free. An error in the JSON itself has its line and column. */
reins_status schema_prepare(slice source, char **prepared, reins_error *error);

#endif
