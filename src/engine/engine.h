/* The decode loop: drives any number of generations on one model, a batch at a time. */
#ifndef REINS_ENGINE_H
#define REINS_ENGINE_H

#include "core/draft/ngram_table.h"
#include "engine/job.h"
#include "engine/pace.h"

typedef struct {
    backend *model, *draft_model;
    job *jobs;     /* one for each of the model's sequences */
    job **order;   /* room for a list of them */
    int64_t ticks; /* counts starts and turns in a pass, to tell which came first */
    batch_entry *batch, *draft_batch;
    pace measured;
    ngram_table shared_ngrams;

    /* reins_generation_draft. No choice of tokens can make the output differ, and tests try. */
    int32_t (*draft)(reins_generation *generation, const float *costs, reins_token *tokens,
                     int32_t capacity);
    double (*now)(void); /* clock_ms, unless a test keeps the time */
} engine;

#define FOR_EACH_JOB(name, engine)                                                                 \
    for (job * (name) = (engine)->jobs; (name) < (engine)->jobs + (engine)->model->sequence_count; \
         (name)++)

/* The most tokens of one prompt, read alone, in a pass that a stream is waiting for. */
static inline int32_t engine_short_chunk(const engine *self) {
    enum { CHUNK_MIN = 32 };
    int32_t chunk = MIN(self->model->chunk_size, self->model->batch_size);
    return MIN(chunk, MAX(CHUNK_MIN, chunk / 4));
}

/* The models must outlive the engine, which is to be freed either way. `small` may be NULL, and
 * otherwise has the same vocabulary and as many sequences. */
reins_status engine_init(engine *self, backend *model, backend *small, reins_error *error);
void engine_free(engine *self);

/* Whether there is a sequence for the request, and room for its prompt beside the running jobs.
 * With no job in any, there is. Start no later request meanwhile, or a long prompt may never fit.
 */
bool engine_has_room(const engine *self, const job_request *request);

/* Starts a job on a free sequence. It is the caller's until engine_retire. */
reins_status engine_start(engine *self, const job_request *request, job **started,
                          reins_error *error);

/* One forward pass for the running jobs, and a token for each that has its logits, or more where
 * its draft was right. A failure ends the jobs that it concerns, and is found in their `error`.
 * Returns false if none was running. */
bool engine_step(engine *self);

/* Ends a running job, and delivers what it may of the held text. */
void engine_cancel(job *running);

/* Frees the sequence, which keeps its tokens for a later prompt. */
void engine_retire(job *done);

#endif
