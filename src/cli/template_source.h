/* Which chat template is in force: the user's, else the model's own. Here `model` may be NULL. */
#ifndef REINS_TEMPLATE_SOURCE_H
#define REINS_TEMPLATE_SOURCE_H

#include "chat/template.h"
#include "engine/backend.h"

/* Fills the option `chat_template` from its file, and refuses a template of the user's that doesn't
 * compile. It needs no model, so a slip costs no wait for one. */
reins_status template_source_read(reins_options *options, reins_error *error);

/* Empty if there is none. */
slice template_source(const reins_options *options, const backend *model);

reins_status template_source_compile(const reins_options *options, const backend *model,
                                     chat_template **compiled, reins_error *error);

/* Sets `reasoning_tokens`, where it is `auto`, to the tags that the template names, if it does. */
reins_status template_source_set_tags(reins_options *options, const backend *model,
                                      reins_error *error);

#endif
