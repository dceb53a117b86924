/* The trace for a person, on standard output. */
#ifndef REINS_ACCOUNT_H
#define REINS_ACCOUNT_H

#include <stddef.h>

void account_begin(void);

/* A reins_trace_sink. */
void account_event(void *user, const char *json, size_t size);

#endif
