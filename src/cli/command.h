/* The program's commands, and what each is given. */
#ifndef REINS_COMMAND_H
#define REINS_COMMAND_H

#include "cli/input/preset.h"

#include <signal.h>

typedef struct command command;

typedef struct {
    const command *command;
    reins_options *options;
    const char *script_path; /* where the option `script` came from, or NULL */
    ARRAY(const char *)
    rule_paths, extra_script_paths; /* likewise, for the texts that flags gave */
    preset preset;
    ARRAY(const char *) operands; /* the arguments that are not flags */
    const volatile sig_atomic_t *interrupted;
} invocation;

struct command {
    const char *name;
    unsigned bit;         /* its COMMAND_ flag in the option table, or 0 if it takes only --help */
    const char *operands; /* as help shows them, or NULL if it takes none */
    const char *summary;
    /* An error whose message is empty has been reported already. */
    reins_status (*run)(invocation *call, reins_error *error);
};

/* Ends with one without a name. */
extern const command commands[];

/* The file, flag or preset that the `index`th text of the option `rules` came from. */
const char *invocation_rules_name(const invocation *call, int32_t index);

/* An error or a warning, with its place in a file or a preset where it has one. */
void invocation_report(const invocation *call, FILE *to, const reins_error *finding);

reins_status command_run(invocation *call, reins_error *error);
reins_status command_check(invocation *call, reins_error *error);
reins_status command_explain(invocation *call, reins_error *error);
reins_status command_serve(invocation *call, reins_error *error);
reins_status command_phrases(invocation *call, reins_error *error);
reins_status command_bench(invocation *call, reins_error *error);
reins_status command_completion(invocation *call, reins_error *error);
reins_status command_man(invocation *call, reins_error *error);

#endif
