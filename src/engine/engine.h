/* The decode loop: drives any number of generations on one model, a batch at a time. */
#ifndef REINS_ENGINE_H
#define REINS_ENGINE_H

#include "core/grammar/grammar.h"
#include "engine/backend.h"

/* Gets each released piece of text. */
typedef void (*text_sink)(void *user, slice text, reins_part part);

typedef struct {
    const reins_rules *rules; /* must outlive the job */
    const reins_options *options;
    const token_list *prompt;
    text_sink on_text;
    reins_trace_sink on_trace; /* may be NULL */
    void *user;
    const grammar *grammar; /* may be NULL; must outlive the job */
} job_request;

typedef struct {
    int64_t forward_passes; /* after the prompt */
    double prompt_ms, generate_ms;
    double control_ms; /* the part of generate_ms that libreins took */
} job_stats;

/* One generation and its sequence in the model. Outside the engine it is only read. */
typedef struct {
    reins_generation *generation; /* NULL while the sequence is free */
    reins_finish finish;
    reins_error error; /* why it was cancelled, unless the status is REINS_OK */
    job_stats stats;

    token_list tokens; /* the prompt, then what stands of the output */
    int32_t prompt_length;
    int32_t decoded;   /* how many of them the model holds */
    int32_t logits_at; /* in the current batch, or -1 */
    bool in_batch, in_prompt;
    double since; /* when the prompt, and then generation, began */
    text_sink on_text;
    void *user;
} job;

typedef struct {
    backend *model;
    job *jobs; /* one for each of the model's sequences */
    batch_entry *batch;
} engine;

/* `model` must outlive the engine, which is to be freed either way. */
reins_status engine_init(engine *self, backend *model, reins_error *error);
void engine_free(engine *self);

/* Starts a job on a free sequence. It is the caller's until engine_retire. */
reins_status engine_start(engine *self, const job_request *request, job **started,
                          reins_error *error);

/* One forward pass for all running jobs, and a token for each that has its logits. A failure ends
 * the jobs that it concerns, and is found in their `error`. Returns false if none was running. */
bool engine_step(engine *self);

/* Ends a running job, and delivers what it may of the held text. */
void engine_cancel(job *running);

void engine_retire(engine *self, job *done);

#endif
