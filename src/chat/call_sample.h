/* Tells a template's format of tool calls from how it writes one. */
#ifndef REINS_CALL_SAMPLE_H
#define REINS_CALL_SAMPLE_H

#include "core/reasoning/known.h"

/* The row in whose format `reply` calls the tool NAME with the string VALUE for KEY, or NULL. */
const known_markup *call_sample_identify(const char *reply);

#endif
