/* Many conversations on one engine: jobs that arrive, are cancelled and are retired at random. */
#ifndef REINS_CROWD_H
#define REINS_CROWD_H

#include "support/scripted_model.h"

typedef struct {
    backend *model, *small; /* `small` may be NULL */
    backend *twin;          /* the same model with one sequence, on which each job runs alone */
    int longest_message;    /* in tokens */

    /* Summed over all runs, to show that they met what they are for. */
    long jobs, prompt_tokens, cached, waits, pauses, follows, rewinds, accepted;
} crowd;

/* Fails unless each job writes what it writes alone. In the models' vocabulary, ASCII letters are
 * their own ids. */
void crowd_run(crowd *self, dice *from);

#endif
