/* Options as llama-server reports them, and under the names that a request takes. */
#ifndef REINS_SERVER_SETTINGS_H
#define REINS_SERVER_SETTINGS_H

#include "core/rules.h"
#include "core/sampler/order.h"

#include <jansson.h>

/* The numbers, switches and choices of the library's options, and the samplers. */
json_t *settings_of_numbers(const double numbers[LIBRARY_OPTION_COUNT], sampler_order samplers);

/* Those, and the stops, breakers, biases and grammar. Scripts and bans may be long or private. */
json_t *settings_of(const reins_options *options, const reins_rules *rules);

/* About what the texts and lists in settings_of come to. */
size_t settings_bytes(const reins_options *options, const reins_rules *rules);

#endif
