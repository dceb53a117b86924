/* What a request asks of the engine. */
#ifndef REINS_SERVER_ORDER_H
#define REINS_SERVER_ORDER_H

#include "engine/job.h"
#include "server/feed.h"
#include "server/outcome.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct order order;

/* One generation of a request. */
typedef struct task {
    const token_list *prompt;
    media_list media;
    int32_t prefill_bytes;
    double seed;
    outcome outcome;     /* from its FED_END on */
    usage_totals so_far; /* as of the last scheduler_collect, if the order `reports_timings` */

    /* The rest is for scheduler.c. */
    order *of;
    int32_t reported; /* tokens of the prompt */
    usage_totals latest;
} task;

/* All that it points to must last until it is withdrawn. */
struct order {
    job_request request; /* but for the prompt and the sinks */
    ARRAY(task) tasks;
    bool traces, reports_progress, reports_timings;

    /* Any thread may set it. The tasks then end with REINS_FINISH_LENGTH, and what they have. */
    atomic_bool is_cut_short;

    /* For order_queue.c. */
    order *next;
    size_t dequeued; /* tasks */

    /* The rest is for scheduler.c. */
    struct scheduler *at; /* NULL unless it was submitted */
    pthread_cond_t changed;
    feed unread;
    size_t unread_charge, taken_charge; /* bytes, to what all readers share */
    size_t unfinished;
    bool is_withdrawn, has_overflowed;
};

#endif
