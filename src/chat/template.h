/* A Jinja template, run as `transformers` runs chat templates. docs/reference/templates.md has the
 * limits and the known differences. Whatever is wrong with a template, or with what it is given, is
 * REINS_ERROR_INPUT, with the template's name and the line in the message. */
#ifndef REINS_TEMPLATE_H
#define REINS_TEMPLATE_H

#include "engine/backend.h"

#include <jansson.h>

/* Immutable: any number of threads may render it at once. */
typedef struct chat_template chat_template;

/* Keeps neither `name` nor `source`. */
reins_status template_compile(const char *name, slice source, chat_template **compiled,
                              reins_error *error);

/* One that is no Jinja, but a format that `format` knows by this name. It reads only the roles and
 * the contents of the messages. */
reins_status template_of_format(const char *name, chat_formatter format, chat_template **made,
                                reins_error *error);

/* Appends to `out` what the template writes. The members of `context` are its variables. */
reins_status template_render(const chat_template *self, const json_t *context, cancel_check cancel,
                             buffer *out, reins_error *error);

/* Accepts NULL. */
void template_free(chat_template *self);

#endif
