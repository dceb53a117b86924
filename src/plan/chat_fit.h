/* A chat's prompt, and the dropping of its oldest turns where an API asks for that. */
#ifndef REINS_PLAN_CHAT_FIT_H
#define REINS_PLAN_CHAT_FIT_H

#include "plan/plan.h"

/* Renders the request's chat, and tokenises it unless that is skipped. If the request has a
 * `length_max` and the prompt is longer, the chat loses the fewest first turns that will do. System
 * messages stay, and so does the last turn, from the user's last message on. */
reins_status chat_fit_prompt(plan *made, const plan_request *request, reins_error *error);

#endif
