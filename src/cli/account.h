/* The trace for a person, on standard output. */
#ifndef REINS_ACCOUNT_H
#define REINS_ACCOUNT_H

#include "core/script/cursor.h"

void account_begin(void);

/* A reins_trace_sink. */
void account_event(void *user, const char *json, size_t size);

/* Lists the phases that were never reached, each with the exit that it was waiting for. */
void account_end(const script_cursor *where);

#endif
