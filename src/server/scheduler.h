/* The one thread that drives the engine, and the queue before it.
 *
 *     a connection's thread      admit, submit   collect, collect, …   withdraw
 *                                          |        ^ feed
 *     the engine's thread               waiting -> running -> ended
 *
 * The engine's thread never waits for a connection's, and holds the lock only to copy. */
#ifndef REINS_SERVER_SCHEDULER_H
#define REINS_SERVER_SCHEDULER_H

#include "core/options.h"
#include "core/sampler/order.h"
#include "engine/engine.h"
#include "server/order.h"

/* A reader that falls this far behind loses its generation. So does one that is more than
 * UNREAD_GRANTED_BYTES behind, while all such readers together are UNREAD_SHARED_BYTES_MAX behind.
 */
enum {
    UNREAD_BYTES_MAX = 16 << 20,
    UNREAD_GRANTED_BYTES = 1 << 20,
    UNREAD_SHARED_BYTES_MAX = 256 << 20
};

typedef struct {
    bool is_busy, drafts;
    int64_t task_number; /* from 1; 0 before the first */
    int32_t prompt_length, generated;
    int32_t prompt_cached, prompt_decoded; /* the parts of the prompt that were found, and read */
    double numbers[LIBRARY_OPTION_COUNT];  /* the task's options */
    sampler_order samplers;
} slot_state;

typedef struct {
    int64_t running, waiting; /* tasks, now */
    int64_t passes, busy_slots, longest;
    int64_t ram_cache_bytes;
    usage_totals usage;
} scheduler_figures;

/* Work on a slot that is no generation, such as saving it. */
typedef struct slot_errand {
    int32_t slot;
    void (*run)(engine *on, engine_slot *slot, void *user); /* on the engine's thread */
    bool (*is_wanted)(void *user);                          /* asked while it waits */
    void *user;

    /* The rest is for scheduler.c. */
    struct slot_errand *next;
    bool is_begun, is_done;
} slot_errand;

typedef struct scheduler scheduler;

/* The models are the thread's until the scheduler is freed. `draft` may be NULL. Reads the group
 * Server of `options`. */
reins_status scheduler_start(backend *model, backend *draft, const reins_options *options,
                             scheduler **started, reins_error *error);

/* Ends every task, present and future, as cancelled. */
void scheduler_halt(scheduler *self);

/* With no order left in it. Accepts NULL. */
void scheduler_free(scheduler *self);

/* Takes one of the places for requests that are being prepared, are waiting or run. It is given up
 * with scheduler_leave, or handed to scheduler_submit, unless that runs out of memory. */
bool scheduler_admit(scheduler *self);
void scheduler_leave(scheduler *self);
bool scheduler_submit(scheduler *self, order *given);

/* Replaces `out` by what is unread, after waiting up to `ms` for there to be something. Returns
 * false if memory runs out. */
bool scheduler_collect(order *from, feed *out, int ms);

/* Ends what is unfinished, and returns once the engine has let go of the order. */
void scheduler_withdraw(order *given);

/* Waits until the slot is free, and has the errand run before any new task. Returns false if it was
 * given up, or the scheduler has halted. */
bool scheduler_run_errand(scheduler *self, slot_errand *errand);

/* How long the engine's thread has been at its present step; 0 while it has nothing to do. */
double scheduler_step_ms(const scheduler *self);

scheduler_figures scheduler_count(scheduler *self);
slot_state scheduler_slot(scheduler *self, int32_t index);

#endif
