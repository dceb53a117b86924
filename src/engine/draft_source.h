/* Where drafts come from. The engine asks once in each pass, for all the jobs in it. */
#ifndef REINS_DRAFT_SOURCE_H
#define REINS_DRAFT_SOURCE_H

#include "core/draft/host.h"
#include "engine/job.h"

typedef struct engine engine;

/* A draft's speed tells what it was made from, so no owner's replies serve another's. */
enum { OWNED_MEMORIES_MAX = 8 };

typedef struct owned_memory {
    draft_memory *kept; /* NULL if it has no owner yet */
    size_t owner;
    int32_t jobs;      /* that use it now */
    int64_t last_used; /* in the engine's ticks */
} owned_memory;

typedef struct {
    backend *model; /* the draft model, or NULL */
    batch_entry *batch;
    owned_memory memories[OWNED_MEMORIES_MAX];

    /* reins_generation_draft. No choice of tokens can make the output differ, and tests try. */
    int32_t (*guess)(reins_generation *generation, const float *costs, reins_token *tokens,
                     int32_t capacity);
} draft_source;

/* Sets up the engine's source and each slot's draft model. Returns false if memory runs out. */
bool draft_source_init(engine *of, backend *draft);
void draft_source_free(engine *of);

/* For a job whose slot has its prompt. */
void draft_source_begin_job(engine *of, job *fresh, size_t owner);
void draft_source_end_job(job *done);

/* Fills in the guesses of each job whose last token is in the pass. Together they take at most
 * `room` entries of the batch, and `spare` cells of a shared context. */
void draft_source_fill_pass(engine *of, int32_t room, int32_t spare);

#endif
