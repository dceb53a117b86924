/* Hosts other than the engine, each held to one that only samples. */
#ifndef REINS_SIMULATOR_HOSTS_H
#define REINS_SIMULATOR_HOSTS_H

#include "support/testing.h"

/* A host that asks for proposals, twice or after tokens that it then drops, writes what sampling
 * writes with `rewind` off. */
void proposals_are_what_is_sampled(dice *from);

/* A generation that is replaced by its clone at any step writes the same. */
void clones_go_on_alike(dice *from);

#endif
