/* The grammar or the JSON schema that the options name, if they name one. */
#ifndef REINS_GRAMMAR_CHOICE_H
#define REINS_GRAMMAR_CHOICE_H

#include "chat/constraint.h"
#include "core/options.h"

/* Zeroed, it holds nothing. It is to be freed whether or not the calls below worked. */
typedef struct {
    const char *name; /* the file or the flag; NULL if there is no grammar */
    bool is_schema;
    buffer source;
    constraint_compiler *compiler;
    grammar *compiled;
} grammar_choice;

/* These two do nothing where there is no grammar. They report a mistake in one on standard error
 * themselves, with its name. */

/* Reads the source, and finds the mistakes that need no model. */
reins_status grammar_choice_read(grammar_choice *self, const reins_options *options,
                                 reins_error *error);

/* Sets `compiled`. `vocab` must outlive its use. */
reins_status grammar_choice_compile(grammar_choice *self, const reins_vocab *vocab,
                                    reins_error *error);

void grammar_choice_free(grammar_choice *self);

#endif
