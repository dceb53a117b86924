/* Bounds the memory of all requests that are being read and planned. A parsed body takes many times
 * its size, so large ones take turns, in order of arrival. Any thread may use it. */
#ifndef REINS_SERVER_PARSE_BUDGET_H
#define REINS_SERVER_PARSE_BUDGET_H

#include "core/cancel.h"

#include <pthread.h>

/* A request that weighs up to PARSE_FREE_BYTES never waits. */
enum { PARSE_BYTES_MAX = 512 << 20, PARSE_FREE_BYTES = 4 << 20 };

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t used;
    struct parse_waiter *first;
} parse_budget;

#define PARSE_BUDGET_EMPTY                                                                         \
    ((parse_budget){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER})

/* Waits until there is room for `weight`, or for a heavier request until it is alone. Sets `*taken`
 * to what is to be returned. Fails only if it is cancelled. */
reins_status parse_budget_take(parse_budget *self, size_t weight, cancel_check cancel,
                               size_t *taken, reins_error *error);
void parse_budget_return(parse_budget *self, size_t taken);

void parse_budget_free(parse_budget *self);

#endif
