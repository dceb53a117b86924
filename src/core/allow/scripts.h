/* Which characters belong to a Unicode script. PCRE2 has the tables but no call to list them, so
 * it is given a text of all characters, and asked for the runs of a script in it. */
#ifndef REINS_ALLOW_SCRIPTS_H
#define REINS_ALLOW_SCRIPTS_H

#include "core/allow/range.h"
#include "core/vocab.h"

enum { UNICODE_SCRIPTS_MAX = 32 };

typedef struct {
    slice name;
    code_range_list runs; /* in order; right for every character that the vocabulary can spell */
} unicode_script;

/* Zeroed but for `vocab`, it is ready. Without a vocabulary it only checks names. */
typedef struct {
    const reins_vocab *vocab;
    buffer characters;
    unicode_script shared; /* Common and Inherited, once any script has been found */
    unicode_script named[UNICODE_SCRIPTS_MAX];
    size_t count;
} unicode_scripts;

/* `name` must outlive `self`, which owns the result. */
reins_status unicode_scripts_find(unicode_scripts *self, slice name, const unicode_script **found,
                                  reins_error *error);
void unicode_scripts_free(unicode_scripts *self);

bool unicode_script_holds(const unicode_script *self, int32_t character);

#endif
