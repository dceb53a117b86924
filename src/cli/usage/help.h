/* The option table, written out for people. */
#ifndef REINS_HELP_H
#define REINS_HELP_H

#include "cli/usage/primers.h"
#include "core/number.h"
#include "core/options.h"

enum { FLAG_BYTES_MAX = 48, REMARK_BYTES_MAX = 2 * NUMBER_TEXT_MAX };

/* The flag for a name, or a flag as it is. Returns `out`. */
const char *flag_of(slice spelling, char out[FLAG_BYTES_MAX]);

/* An option's default as a user would write it; empty if it has none worth saying. */
const char *default_of(option_id id, char out[NUMBER_TEXT_MAX]);

/* What follows an option's help in brackets: its default, or that it can be repeated. May be empty.
 */
const char *remark_of(option_id id, char out[REMARK_BYTES_MAX]);

/* Prints the primer, and then the other options of the command with this COMMAND_ flag. */
void help_print(const primer *opening, unsigned command);

#endif
