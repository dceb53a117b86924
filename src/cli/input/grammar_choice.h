/* The grammar or the JSON schema that the options name, if they name one. */
#ifndef REINS_GRAMMAR_CHOICE_H
#define REINS_GRAMMAR_CHOICE_H

#include "chat/exchange.h"
#include "cli/command.h"

/* Zeroed, it holds nothing. It is to be freed whether or not the calls below worked. */
typedef struct {
    const char *name;   /* the file, the flag or the field; NULL if there is no grammar */
    const preset *from; /* if it is a field */
    constraint_kind kind;
    buffer source;
    constraint_compiler *compiler;
    grammar *compiled;
} grammar_choice;

/* These do nothing where there is no grammar. They report a mistake in a flag's or a file's on
 * standard error themselves, with its name. */

/* Reads the source, and finds the mistakes that need no model. A file's text also becomes the
 * option `grammar` or `json_schema`, where a request would have it. */
reins_status grammar_choice_read(grammar_choice *self, invocation *call, reins_error *error);

/* Takes a chat's constraint instead, which the preset's `tools` or `response_format` may have made.
 */
reins_status grammar_choice_follow(grammar_choice *self, const exchange *chat, const preset *from,
                                   reins_error *error);

/* Sets `compiled`. `vocab` must outlive its use. */
reins_status grammar_choice_compile(grammar_choice *self, const reins_vocab *vocab,
                                    reins_error *error);

void grammar_choice_free(grammar_choice *self);

#endif
