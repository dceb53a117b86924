/* From the fields of a request to options. docs/server.md has the forms that they take. */
#ifndef REINS_REQUEST_FIELDS_H
#define REINS_REQUEST_FIELDS_H

#include "core/options.h"
#include "request/body.h"

/* Told of each field that is no option. */
typedef void (*field_sink)(void *user, const char *name);

/* Puts the fields over `options`, which hold the defaults, and after a failure are of no use. */
reins_status fields_apply(const request_body *body, const reins_vocab *vocab,
                          reins_options *options, field_sink on_other, void *user,
                          reins_error *error);

/* Takes away the defaults that the `given` options replace without overwriting them. */
void fields_make_way(reins_options *options, const bool given[OPTION_COUNT]);

/* Whether a value stands for "not given". */
bool field_is_empty(const json_t *value);

/* The field of `root` that counts in place of `name` and has another value, or NULL. */
const char *field_overruling(const json_t *root, const char *name);

/* The name that llama-server has for the option, else its own. */
const char *field_name(option_id id);

/* Whether a request may set the option. */
bool field_is_option(option_id id);

#endif
