#include "server/parse_budget.h"

#include "core/array.h"
#include "core/clock.h"

typedef struct parse_waiter {
    struct parse_waiter *next;
} parse_waiter;

/* The link that points to the waiter, or with NULL the last one. */
static parse_waiter **link_to(parse_budget *self, const parse_waiter *waiter) {
    parse_waiter **link = &self->first;
    while (*link != waiter) {
        link = &(*link)->next;
    }
    return link;
}

reins_status parse_budget_take(parse_budget *self, size_t weight, cancel_check cancel,
                               size_t *taken, reins_error *error) {
    *taken = 0;
    if (weight <= PARSE_FREE_BYTES) {
        return REINS_OK;
    }
    weight = MIN(weight, PARSE_BYTES_MAX);
    parse_waiter waiter = {0};
    reins_status status = REINS_OK;
    pthread_mutex_lock(&self->lock);
    *link_to(self, NULL) = &waiter;
    while (status == REINS_OK &&
           (self->first != &waiter || self->used + weight > PARSE_BYTES_MAX)) {
        struct timespec until = clock_deadline(CANCEL_POLL_MS);
        pthread_cond_timedwait(&self->changed, &self->lock, &until);
        status = cancel_poll(cancel, error);
    }
    *link_to(self, &waiter) = waiter.next;
    *taken = status == REINS_OK ? weight : 0;
    self->used += *taken;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return status;
}

void parse_budget_return(parse_budget *self, size_t taken) {
    if (taken > 0) {
        pthread_mutex_lock(&self->lock);
        self->used -= taken;
        pthread_cond_broadcast(&self->changed);
        pthread_mutex_unlock(&self->lock);
    }
}

void parse_budget_free(parse_budget *self) {
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
}
