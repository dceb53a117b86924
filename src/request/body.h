/* A request's JSON. */
#ifndef REINS_REQUEST_BODY_H
#define REINS_REQUEST_BODY_H

#include "core/array.h"
#include "reins.h"

#include <jansson.h>

/* Zeroed, it holds nothing. It is to be freed whether or not it parsed. */
typedef struct {
    json_t *root; /* an object */

    /* Clients send the same long `banned_strings` with every request, and jansson would take longer
     * over it than compiling does. A list of the usual shape is here, and empty in `root`. */
    string_list bans;
} request_body;

reins_status body_parse(request_body *self, slice text, reins_error *error);
void body_free(request_body *self);

/* About the most memory that it takes to parse this text and to plan its request. */
size_t body_weight(slice text);

/* Each leaves `*value` alone if the member is missing or null. */
reins_status body_switch(const json_t *object, const char *key, bool *value, reins_error *error);
reins_status body_integer(const json_t *object, const char *key, int32_t lowest, int32_t highest,
                          int32_t *value, reins_error *error);

#endif
