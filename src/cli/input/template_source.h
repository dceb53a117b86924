/* The user's chat template, from a flag or a file. */
#ifndef REINS_TEMPLATE_SOURCE_H
#define REINS_TEMPLATE_SOURCE_H

#include "chat/template_choice.h"

/* Fills the option `chat_template` from its file, and refuses a template of the user's that doesn't
 * compile. It needs no model, so a slip costs no wait for one. */
reins_status template_source_read(reins_options *options, reins_error *error);

#endif
