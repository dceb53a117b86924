/* What a command's help opens with: examples, and the options that most people need. */
#ifndef REINS_PRIMERS_H
#define REINS_PRIMERS_H

#include "core/options.h"

enum { PRIMER_EXAMPLES_MAX = 5, PRIMER_OPTIONS_MAX = 14 };

typedef struct {
    const char *command;
    const char *examples[PRIMER_EXAMPLES_MAX + 1]; /* shell commands, and then NULL */
    option_id options[PRIMER_OPTIONS_MAX + 1];     /* and then OPTION_NONE */
} primer;

/* Every command has one. */
const primer *primer_of(const char *command);

#endif
