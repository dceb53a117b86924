/* From the fields of a request to options. docs/server.md has the forms that they take. */
#ifndef REINS_REQUEST_FIELDS_H
#define REINS_REQUEST_FIELDS_H

#include "core/options.h"
#include "request/body.h"

enum { FIELDS_MAX = 1000 };

/* Told of each field that is not read, unless it is known to ask for nothing. */
typedef void (*field_sink)(void *user, const char *name);

/* Puts the fields over `options`, which hold the defaults, and after a failure are of no use.
 * Settings that the body wraps in an object move up into its root. */
reins_status fields_apply(const request_body *body, const reins_vocab *vocab,
                          reins_options *options, field_sink on_other, void *user,
                          reins_error *error);

/* Puts one value over `options`, as the field of that option would. `name` is for messages. A value
 * that is NULL or empty changes nothing. */
reins_status field_apply(reins_options *options, option_id id, const char *name,
                         const json_t *value, const reins_vocab *vocab, reins_error *error);

/* Takes away the defaults that the `given` options replace without overwriting them. */
void fields_make_way(reins_options *options, const bool given[OPTION_COUNT]);

/* Whether a value stands for "not given". */
bool field_is_empty(const json_t *value);

/* The field of `root` that counts in place of `name` and has another value, or NULL. */
const char *field_overruling(const json_t *root, const char *name);

/* The option that a field of `root` names, or OPTION_NONE. */
option_id field_option(const json_t *root, slice name);

/* Passes the status on, and makes the message of an input error start with the field's name. */
reins_status field_blame(reins_status status, const char *name, reins_error *error);

/* The name that llama-server has for the option, else its own. */
const char *field_name(option_id id);

/* Whether a request may set the option. */
bool field_is_option(option_id id);

#endif
