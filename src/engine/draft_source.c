#include "engine/draft_source.h"

#include "core/clock.h"
#include "engine/shared_context.h"

/* Where a refused draft is undone by a checkpoint, the accepted part is decoded twice. A draft
 * waits while more than a few such tokens do, or its checkpoint would fall ever further behind. */
#define CHECKPOINT_COST_FACTOR 1.25F
enum { BACKLOG_MAX = 4 };

/* In a shared pass no drafter is asked unless a draft that is all right would cost at most this
 * share of what it yields. Some of them heed no costs. */
#define SHARED_COST_MAX 0.8F

bool draft_source_init(engine *of, backend *draft) {
    draft_source *self = &of->drafts;
    *self = (draft_source){.model = draft, .guess = reins_generation_draft};
    if (!draft) {
        return true;
    }
    self->batch = calloc((size_t)draft->batch_size, sizeof *self->batch);
    bool fits = self->batch != NULL;
    FOR_EACH_SLOT(slot, of) {
        fits =
            fits && draft_model_init(&slot->draft, (kv_sequence){.model = draft, .id = slot->kv.id},
                                     self->batch, of->model->vocab->count);
    }
    return fits;
}

void draft_source_free(engine *of) {
    FOR_EACH_SLOT(slot, of) {
        draft_model_free(&slot->draft);
    }
    free(of->drafts.batch);
    for (int i = 0; i < OWNED_MEMORIES_MAX; i++) {
        draft_memory_free(of->drafts.memories[i].kept);
    }
}

/* The owner's, or else the least recently used that no job has, emptied; NULL if there is none. */
static owned_memory *memory_for(draft_source *self, size_t owner) {
    owned_memory *spare = NULL;
    for (owned_memory *each = self->memories; each < self->memories + OWNED_MEMORIES_MAX; each++) {
        if (each->kept && each->owner == owner) {
            return each;
        }
        spare = each->jobs == 0 && (!spare || each->last_used < spare->last_used) ? each : spare;
    }
    if (spare) {
        draft_memory_free(spare->kept);
        *spare = (owned_memory){draft_memory_new(), .owner = owner};
    }
    return spare && spare->kept ? spare : NULL;
}

static bool uses_head(const engine *of, const job *from) {
    draft_type wanted = from->drafts.model.type;
    return of->model->head != DRAFT_NONE && (wanted == of->model->head || wanted == DRAFT_AUTO);
}

/* A reins_draft_model, for which `user` is the job. The model has yet to read its last token. */
static const float *head_logits(void *user, const reins_token *tokens, int32_t count) {
    job *from = user;
    const kv_sequence *kv = &from->slot->kv;
    int32_t last = job_generated(from) - 1;
    if (last < 0) {
        return NULL;
    }
    double before = clock_ms();
    const float *logits = kv->model->head_logits(
        kv->model, kv->id, sequence_position(&kv->content, job_cell(from, last)), tokens + last,
        count - last);
    from->slot->draft.ms += clock_ms() - before;
    from->pass.head_calls++;
    return logits;
}

void draft_source_begin_job(engine *of, job *fresh, size_t owner) {
    if (of->drafts.model && fresh->drafts.model.type == DRAFT_MODEL) {
        draft_model_begin(&fresh->slot->draft);
        reins_generation_draft_model(fresh->generation, draft_model_logits, &fresh->slot->draft);
    } else if (uses_head(of, fresh)) {
        reins_generation_draft_model(fresh->generation, head_logits, fresh);
    }
    if ((fresh->memory = memory_for(&of->drafts, owner))) {
        fresh->memory->jobs++;
        fresh->memory->last_used = fresh->slot->last_used;
        /* Other drafts mean other batches, and with most models then other logits. */
        if (!fresh->is_seeded || of->model->is_reproducible) {
            generation_share_memory(fresh->generation, fresh->memory->kept);
        }
    }
}

void draft_source_end_job(job *done) {
    draft_model_end(&done->slot->draft);
    if (done->memory) {
        generation_remember_reply(done->generation, done->memory->kept);
        done->memory->jobs--;
    }
}

static bool may_draft(const engine *self, const job *from) {
    const backend *model = self->model;
    bool waits = model->free_depth < DRAFT_MAX && slot_backlog(from->slot) > BACKLOG_MAX;
    return draft_list_first(&from->drafts)->type != DRAFT_NONE && !from->in_prompt &&
           model->can_rewind && !waits &&
           draft_model_backlog(&from->slot->draft) <= engine_short_chunk(self);
}

/* A draft model makes a pass for each token of each job. Its time goes by its size, down to a floor
 * that any pass takes. */
static float guess_cost(const engine *self, const job *from) {
    static const float least = 0.1F;
    if (!self->drafts.model || from->drafts.model.type != DRAFT_MODEL) {
        return 0;
    }
    float share = (float)self->drafts.model->facts.bytes / (float)MAX(1, self->model->facts.bytes);
    return MAX(least, share);
}

/* A seeded job is told nothing that comes from a clock, so alone it is batched the same way each
 * time, and gets the same logits. */
static const pace *pace_of(const engine *self, const job *from) {
    static const pace unmeasured;
    return from->is_seeded ? &unmeasured : &self->measured;
}

/* Returns whether any draft could pay. */
static bool fill_costs(const engine *self, const job *from, int32_t jobs, float *costs,
                       int32_t room) {
    const backend *model = self->model;
    const pace *known = pace_of(self, from);
    if (jobs == 1) {
        pace_costs(known, model->token_cost, costs, room);
    } else {
        shared_pass pass = {jobs, model->splits_uneven, guess_cost(self, from)};
        pace_shared_costs(known, model->token_cost, pass, costs, room);
    }
    for (int32_t more = 1; model->free_depth == 0 && more <= room; more++) {
        costs[more] = 1 + (costs[more] - 1) * CHECKPOINT_COST_FACTOR;
    }
    int32_t longest = MAX(1, MIN(room, draft_list_longest(&from->drafts)));
    return jobs == 1 || costs[longest] - 1 <= SHARED_COST_MAX * (float)longest;
}

/* Returns how many tokens it has guessed, for a pass that has `jobs` jobs in all. */
static int32_t draft_for(engine *self, job *from, int32_t jobs, int32_t room) {
    float costs[DRAFT_MAX + 1];
    room = MIN(room, DRAFT_MAX);
    if (from->shifting
            .is_on) { /* so the context fills at the same token, with a draft or without */
        room = MIN(room, self->model->context_size - slot_length(from->slot) - 1);
    }
    if (room <= 0 || !may_draft(self, from) || !fill_costs(self, from, jobs, costs, room)) {
        return 0;
    }
    draft_model *draft = &from->slot->draft;
    double before = self->now() - draft->ms;
    draft->standing = job_generated(from);
    draft->released = job_released(from);
    if (uses_head(self, from)) {
        generation_set_model_cost(from->generation, pace_head_cost(pace_of(self, from)));
    }
    double model_ms = draft->ms;
    from->pass.head_calls = 0;
    int32_t count = self->drafts.guess(from->generation, costs, from->pass.guesses, room);
    if (from->pass.head_calls > 0) {
        pace_note_head(&self->measured, (draft->ms - model_ms) / from->pass.head_calls);
    }
    job_charge(from, self->now() - draft->ms - before);
    return count;
}

void draft_source_fill_pass(engine *of, int32_t room, int32_t spare) {
    int32_t jobs = 0;
    FOR_EACH_SLOT(slot, of) {
        jobs += slot->job && slot->job->pass.taken > 0;
    }
    FOR_EACH_SLOT(slot, of) {
        job_pass *pass = slot->job ? &slot->job->pass : NULL;
        if (pass && pass->taken > 0 && pass->taken == slot_backlog(slot)) {
            int32_t need = shared_context_need(slot, 0);
            pass->drafted = draft_for(of, slot->job, jobs, MIN(room, spare));
            room -= pass->drafted;
            spare -= MAX(0, shared_context_need(slot, pass->drafted) - need);
        }
    }
}
