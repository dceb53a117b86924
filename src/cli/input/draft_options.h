/* The flags of a draft model, as the options that load it. */
#ifndef REINS_DRAFT_OPTIONS_H
#define REINS_DRAFT_OPTIONS_H

#include "core/options.h"

/* Makes `draft` the drafter where only a draft model is given, and refuses either without the
 * other. */
reins_status draft_options_settle(reins_options *options, reins_error *error);

/* The options for loading the draft model: its own flags, and those of `large` that describe the
 * machine. None that describe the main model, such as its adapters, reach it. The result borrows
 * its texts from `large`, and is not to be changed or freed. */
reins_options draft_options_of(const reins_options *large, int32_t context_size);

#endif
