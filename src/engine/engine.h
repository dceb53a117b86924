/* The decode loop: drives any number of generations on one model, a batch at a time. */
#ifndef REINS_ENGINE_H
#define REINS_ENGINE_H

#include "engine/draft_source.h"
#include "engine/pace.h"
#include "engine/ram_cache.h"

/* The time that the controls of all jobs may take in a step. Each gets an equal share. */
enum { STEP_BUDGET_US = 50000 };

struct engine {
    backend *model;
    engine_slot *slots; /* one for each of the model's sequences */
    job **order;        /* room for a list of their jobs */
    int64_t ticks;      /* counts starts and turns in a pass, to tell which came first */
    int64_t passes;
    batch_entry *batch;
    pace measured;
    draft_source drafts;
    adapter_scales scales; /* of the latest pass */
    double scales_since;   /* when their turn began */
    ram_cache ram;         /* off until its limit is set */

    /* Tests change these. */
    int64_t step_budget_us; /* negative for none */
    double (*now)(void);
};

#define FOR_EACH_SLOT(name, engine)                                                                \
    for (engine_slot * (name) = (engine)->slots;                                                   \
         (name) < (engine)->slots + (engine)->model->sequence_count; (name)++)

/* The most tokens of one prompt, read alone, in a pass that a stream is waiting for. */
static inline int32_t engine_short_chunk(const engine *self) {
    enum { CHUNK_MIN = 32 };
    int32_t chunk = MIN(self->model->chunk_size, self->model->batch_size);
    return MIN(chunk, MAX(CHUNK_MIN, chunk / 4));
}

/* The models must outlive the engine, which is to be freed either way. `draft` may be NULL, and
 * otherwise has the same vocabulary and as many sequences. */
reins_status engine_init(engine *self, backend *model, backend *draft, reins_error *error);
void engine_free(engine *self);

bool engine_has_slot(const engine *self, const job_request *request);

/* Whether there is a slot for the request, and room for its prompt beside the running jobs that
 * are older than its ticket, or beside all if it has none. With no job in any slot, there is. */
bool engine_has_room(const engine *self, const job_request *request);

/* For a request that has a slot and no room. Later requests may then start before it, but they
 * count as younger, and so give way to it once the older jobs have left it room. */
static inline int64_t engine_ticket(engine *self) {
    return ++self->ticks;
}

/* Starts a job on a free slot. It is the caller's until engine_retire. */
reins_status engine_start(engine *self, const job_request *request, job **started,
                          reins_error *error);

/* One forward pass for the running jobs, and a token for each that has its logits, or more where
 * its draft was right. A failure ends the jobs that it concerns, and is found in their `error`.
 * A job whose controls run out of time goes on in later steps, and needs no pass for that.
 * Returns false if none was running. */
bool engine_step(engine *self);

/* Ends a running job, and delivers what it may of the held text. */
void engine_cancel(job *running);

/* Frees the job and its slot, which keeps its tokens for a later prompt. */
void engine_retire(job *done);

/* For a free slot: empties it, or replaces what it holds. That fails if the model refuses the
 * state, or running jobs leave no room for it. */
void engine_erase_slot(engine_slot *slot);
bool engine_restore_slot(engine *self, engine_slot *slot, const slot_snapshot *from);

#endif
