/* The keys that a reply's schemas name, in the order in which they stand there. */
#ifndef REINS_SCHEMA_KEYS_H
#define REINS_SCHEMA_KEYS_H

#include "core/array.h"

/* Of a description from reply_schema_describe. A key comes before those under it. Returns false if
 * memory runs out. */
bool schema_keys_list(slice description, string_list *keys);

#endif
