/* The orders that have tasks yet to start, and whose turn it is.
 *
 * A task that has a slot and room starts, whatever waits before it. Among those, the order with the
 * fewest running tasks goes first, and then the one that has waited longest. A task that finds no
 * room takes a ticket of the engine's, so those that pass it can't keep it out for ever. */
#ifndef REINS_SERVER_ORDER_QUEUE_H
#define REINS_SERVER_ORDER_QUEUE_H

#include "server/order.h"

/* Zeroed, it is empty. */
typedef struct {
    order *first;
    int64_t tasks; /* that wait */
} order_queue;

void order_queue_add(order_queue *self, order *given);

/* The order whose next task is to start now, or NULL. */
order *order_queue_choose(order_queue *self, engine *on);

/* Takes out the order's next task, and gives its request without the sinks. The order goes to the
 * back, or leaves with its last task. */
task *order_queue_take(order_queue *self, order *from, job_request *request);

#endif
