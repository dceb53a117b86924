/* From GBNF's text to a program. docs/reference/grammars.md has the language. */
#ifndef REINS_GBNF_PARSE_H
#define REINS_GBNF_PARSE_H

#include "core/gbnf/program.h"

/* Fills a zeroed `program`, which needs freeing even after a failure. An error has its line and
 * column. Without a `vocab` tokens are not looked up, and the program is not fit to run. */
reins_status gbnf_parse(slice source, const reins_vocab *vocab, gbnf_program *program,
                        reins_error *error);

#endif
