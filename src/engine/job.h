/* One generation on the engine, from its request until it is retired. */
#ifndef REINS_JOB_H
#define REINS_JOB_H

#include "core/draft/config.h"
#include "core/grammar/grammar.h"
#include "engine/slot.h"

/* Gets each released piece of text. */
typedef void (*text_sink)(void *user, slice text, reins_part part);

/* Told of each released token, after its text, which then comes a token at a time. */
typedef void (*token_sink)(void *user, const reins_generation *generation, int32_t position);

typedef struct {
    const reins_rules *rules; /* must outlive the job */
    const reins_options *options;
    const token_list *prompt;
    int32_t
        prefill_bytes; /* in place of that option, as it may differ between a request's prompts */
    text_sink on_text;
    reins_trace_sink on_trace; /* may be NULL */
    void *user;
    const grammar *grammar; /* may be NULL; must outlive the job */
    token_sink on_token;    /* may be NULL */
    bool reuses;            /* what a slot holds of the prompt from an earlier job */
    int32_t pinned;         /* The required slot plus 1; 0 means any. */
    media_list media;       /* the spans of MEDIA_CELL in `prompt`, which must end in a token */
    adapter_scales scales;  /* empty for those that the model starts with */
    size_t owner;           /* requests with the same one draft from each other's replies */
    int64_t ticket;         /* 0, or from engine_ticket */
} job_request;

typedef struct {
    int64_t forward_passes; /* after the prompt */
    int64_t drafts;         /* those of them that checked a draft */
    int32_t cached;         /* tokens of the prompt that weren't decoded again */
    int32_t media_encoded;  /* spans of it that went through the model's projector */
    double prompt_ms, generate_ms;
    double control_ms; /* the part of generate_ms that libreins took */
} job_stats;

/* A job's share of a pass, and how far the logits from it have been sampled. */
typedef struct {
    int32_t taken; /* its own tokens */
    int32_t drafted, head_calls;
    reins_token guesses[DRAFT_MAX];
    int32_t guess_position; /* of the first, among the generated tokens */
    int32_t logits_at;      /* the entry of its first row of logits, or -1 */
    int32_t sampled;        /* rows */
} job_pass;

/* Outside the engine it is only read. */
typedef struct job {
    engine_slot *slot;
    reins_generation *generation;
    reins_finish finish;
    reins_error error; /* why it was cancelled, unless the status is REINS_OK */
    job_stats stats;

    int64_t began; /* in the engine's ticks */
    int32_t prompt_length;
    bool in_prompt;
    bool is_seeded;  /* so its drafts may not depend on a clock */
    bool is_alone;   /* no other job is running */
    bool may_rewind; /* for bans, or for any other control */
    draft_list drafts;
    struct owned_memory *memory; /* of its owner's earlier replies, or NULL */
    struct {
        bool is_on;
        int32_t keep, discard; /* as the options say */
        int32_t dropped;       /* so far */
    } shifting;

    /* Why it may be left out of a step. */
    bool is_paused;            /* for want of room in a shared context */
    const engine_slot *leader; /* is reading the first `awaited` cells of the same prompt */
    int32_t awaited;
    bool awaits_scales;  /* the passes have other adapter scales than its own, for now */
    int64_t scales_tick; /* when they last had its own, or else when it began */
    double debt_ms;      /* the time of its controls, less that of the passes since */
    bool has_turn;       /* none of those keeps it out of this step */

    job_pass pass;
    /* While its sampling has yielded: the rows of that pass, which later passes would overwrite. */
    float *saved_logits;

    double since; /* when the prompt, and then generation, began */
    text_sink on_text;
    token_sink on_token;
    int32_t told; /* tokens that it has been told of */
    void *user;
} job;

static inline bool slot_is_running(const engine_slot *self) {
    return self->job && self->job->finish == REINS_RUNNING;
}

static inline bool slot_is_free_for(const engine_slot *self, const job_request *request) {
    return !self->job && (request->pinned == 0 || request->pinned == self->kv.id + 1);
}

static inline bool job_is_running(const job *self) {
    return self->finish == REINS_RUNNING;
}

/* Whether nothing but its debt could keep it out of this step. */
static inline bool job_can_run(const job *self) {
    return !self->is_paused && !self->leader && !self->awaits_scales;
}

static inline int32_t job_released(const job *self) {
    return (int32_t)reins_generation_stat(self->generation, "released");
}

/* The index in its slot of the generated token at `position`, unless a shift has dropped that. */
static inline int32_t job_cell(const job *self, int32_t position) {
    return self->prompt_length - self->shifting.dropped + position;
}

/* The generated tokens that stand. */
static inline int32_t job_generated(const job *self) {
    return slot_length(self->slot) - job_cell(self, 0);
}

/* A rewind may want the logits of the token before the first held one again, which at first is the
 * prompt's last. */
static inline int32_t job_oldest_rewind(const job *self) {
    return job_cell(self, job_released(self) - 1);
}

/* Counts time that its controls took. */
static inline void job_charge(job *self, double ms) {
    self->stats.control_ms += ms;
    self->debt_ms += ms;
}

/* Leaves each model with at most `length` of the slot's cells. */
static inline void slot_give_back(engine_slot *self, int32_t length) {
    kv_sequence_rewind(&self->kv, length);
    kv_sequence_rewind(&self->draft.kv, length);
    if (self->job && self->job->in_prompt) {
        self->job->stats.cached = MIN(self->job->stats.cached, self->kv.decoded);
    }
}

#endif
