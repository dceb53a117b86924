/* Runs a world with a drafter, on one of the ways in which a model takes tokens back. */
#ifndef REINS_SIMULATOR_DRAFTING_H
#define REINS_SIMULATOR_DRAFTING_H

#include "support/scripted_model.h"
#include "world.h"

/* Sets the world's `spec_type`, and runs it on `model`. A hostile drafter is told `plain`, the
 * tokens that come out without drafting. */
result generate_with_drafts(world *in, dice *from, scripted_model *model, const token_list *plain);

#endif
