/* The decode loop: drives any number of generations on one model, a batch at a time. */
#ifndef REINS_ENGINE_H
#define REINS_ENGINE_H

#include "core/draft/ngram_table.h"
#include "core/grammar/grammar.h"
#include "engine/draft_model.h"
#include "engine/pace.h"

/* Gets each released piece of text. */
typedef void (*text_sink)(void *user, slice text, reins_part part);

/* Told of each released token, after its text, which then comes a token at a time. */
typedef void (*token_sink)(void *user, const reins_generation *generation, int32_t position);

typedef struct {
    const reins_rules *rules; /* must outlive the job */
    const reins_options *options;
    const token_list *prompt;
    text_sink on_text;
    reins_trace_sink on_trace; /* may be NULL */
    void *user;
    const grammar *grammar; /* may be NULL; must outlive the job */
    token_sink on_token;    /* may be NULL */
    bool reuses;            /* what a sequence holds of the prompt from an earlier job */
    int32_t pinned;         /* 1 more than the only sequence that will do, or 0 */
} job_request;

typedef struct {
    int64_t forward_passes; /* after the prompt */
    int32_t cached;         /* tokens of the prompt that weren't decoded again */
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
    track at;
    draft_model small; /* zeroed without one */
    bool is_seeded;    /* so its drafts may depend on its tokens alone */
    bool has_bans;     /* or anything else that rewinds */

    /* In the current batch: where its first logits are, or -1, and how many guesses follow. */
    int32_t logits_at, drafted;
    bool in_batch, in_prompt;
    double since; /* when the prompt, and then generation, began */
    text_sink on_text;
    token_sink on_token;
    int32_t told; /* tokens that it has been told of */
    void *user;
} job;

typedef struct {
    backend *model, *draft_model;
    job *jobs; /* one for each of the model's sequences */
    batch_entry *batch, *draft_batch;
    pace measured;
    ngram_table shared_ngrams;

    /* reins_generation_draft. No choice of tokens can make the output differ, and tests try. */
    int32_t (*draft)(reins_generation *generation, const float *costs, reins_token *tokens,
                     int32_t capacity);
} engine;

/* The models must outlive the engine, which is to be freed either way. `small` may be NULL, and
 * otherwise has the same vocabulary and as many sequences. */
reins_status engine_init(engine *self, backend *model, backend *small, reins_error *error);
void engine_free(engine *self);

/* Whether engine_start would find a sequence for the request. With no job in any, it does. */
bool engine_has_room(const engine *self, const job_request *request);

/* Starts a job on a free sequence. It is the caller's until engine_retire. */
reins_status engine_start(engine *self, const job_request *request, job **started,
                          reins_error *error);

/* One forward pass for all running jobs, and a token for each that has its logits, or more where
 * its draft was right. A failure ends the jobs that it concerns, and is found in their `error`.
 * Returns false if none was running. */
bool engine_step(engine *self);

/* Ends a running job, and delivers what it may of the held text. */
void engine_cancel(job *running);

void engine_retire(job *done);

#endif
