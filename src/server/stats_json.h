/* The parts of a reply that several APIs share: probabilities, counts and times. */
#ifndef REINS_SERVER_STATS_JSON_H
#define REINS_SERVER_STATS_JSON_H

#include "server/completion.h"

/* `text` is what the token added to the reply, so that the entries together spell the reply.
 * `choices` are as reins_generation_choices gives them. */
json_t *token_logprobs_json(const completion *self, reins_token token, slice text,
                            const reins_choice *choices, size_t count);

/* That gives a written value, as json_values.h has them. This is the size of the text in one. */
size_t token_logprobs_text_size(const json_t *written);

json_t *progress_json(const completion *self, const choice_output *from, const fed_item *item);

/* llama-server's `timings`. */
json_t *timings_json(usage_totals used);

/* Adds those so far to an event, if the request asked for `timings_per_token`. Returns the event.
 */
json_t *with_timings_so_far(const completion *self, const choice_output *from, json_t *event);

/* OpenAI's `usage`, of generations that have ended. */
json_t *usage_json(const completion *self);

#endif
