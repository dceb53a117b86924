/* Fill-in-the-middle prompts, for which a model writes what belongs between two texts. */
#ifndef REINS_PLAN_INFILL_H
#define REINS_PLAN_INFILL_H

#include "plan/prompts.h"

/* Each text is a string, or an array of strings and token ids. All but the first two may be zero.
 */
typedef struct {
    const json_t *prefix, *suffix;

    /* For /infill, whose clients send far more than is to be read. */
    bool is_cropped;
    const json_t *typed; /* follows the prefix, and is never cropped */
    const json_t *files; /* an array of objects with `text`, and maybe `filename` */
} infill_request;

#define INFILL_UNSUPPORTED "this model has no fill-in-the-middle tokens"

reins_status infill_add_prompt(prompt_list *prompts, const infill_request *request,
                               const reins_options *options, reins_error *error);

#endif
