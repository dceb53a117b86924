/* One step of the engine: a forward pass, and the sampling that follows it. */
#include "core/clock.h"
#include "core/error.h"
#include "engine/batch_plan.h"
#include "engine/context_shift.h"

#include <math.h>
#include <string.h>

static void deliver_text(job *from, int32_t tokens) {
    for (;;) {
        slice text;
        reins_part part;
        text.bytes = reins_generation_release_before(from->generation, tokens, &text.size, &part);
        if (text.size == 0) {
            return;
        }
        from->on_text(from->user, text, part);
    }
}

static void deliver(job *from) {
    while (from->on_token && from->told < job_released(from)) {
        deliver_text(from, from->told + 1);
        from->on_token(from->user, from->generation, from->told++);
    }
    deliver_text(from, INT32_MAX);
    *(from->in_prompt ? &from->stats.prompt_ms : &from->stats.generate_ms) =
        clock_ms() - from->since;
}

static void cut_short(job *running, reins_finish finish) {
    if (job_is_running(running)) {
        reins_generation_cancel(running->generation);
        running->finish = finish;
        deliver(running);
    }
}

void engine_cancel(job *running) {
    cut_short(running, REINS_FINISH_CANCELLED);
}

/* ---- Sampling ---- */

/* Row 0 follows the job's last token, and the others follow its guesses. */
static const float *row_of(const engine *self, const job *running, int32_t row) {
    return running->saved_logits
               ? running->saved_logits + (size_t)row * (size_t)self->model->vocab->count
               : self->model->logits(self->model, running->pass.logits_at + row);
}

/* All rows are kept, so that a job's passes are the same wherever it yields. With other passes, a
 * real model could give other logits. */
static reins_status suspend(const engine *self, job *running) {
    size_t size = (size_t)self->model->vocab->count;
    if (running->saved_logits) {
        return REINS_OK;
    }
    float *rows = malloc(((size_t)running->pass.drafted + 1) * size * sizeof *rows);
    for (int32_t row = running->pass.sampled; rows && row <= running->pass.drafted; row++) {
        memcpy(rows + (size_t)row * size, row_of(self, running, row), size * sizeof *rows);
    }
    running->saved_logits = rows;
    return rows ? REINS_OK : error_memory(&running->error);
}

static reins_status sample_row(const engine *self, job *running, reins_step *step) {
    double before = self->now();
    reins_status status = reins_generation_sample(
        running->generation, row_of(self, running, running->pass.sampled), step, &running->error);
    job_charge(running, self->now() - before);
    TRY(status);
    token_list *cells = &running->slot->kv.content.cells;
    cells->count = (size_t)job_cell(running, step->position);
    if (step->token != REINS_NO_TOKEN && !array_push(cells, step->token)) {
        return error_memory(&running->error);
    }
    running->finish = step->finish;
    deliver(running);
    return REINS_OK;
}

/* Whether the step added the token that the next row follows. */
static bool accepts_guess(const job_pass *pass, reins_step step) {
    return pass->sampled < pass->drafted && step.finish == REINS_RUNNING &&
           step.token == pass->guesses[pass->sampled] &&
           step.position == pass->guess_position + pass->sampled;
}

/* Samples just as without a draft, for as long as the pass has the logits that are wanted next. */
static reins_status sample_rows(const engine *self, job *running, int64_t budget_us) {
    double limit_ms = running->stats.control_ms + (double)budget_us / 1e3;
    reins_generation_set_budget(running->generation, budget_us);
    reins_step step;
    for (;;) {
        reins_status status = sample_row(self, running, &step);
        if (status != REINS_OK) {
            return status == REINS_YIELDED ? suspend(self, running) : status;
        }
        if (!accepts_guess(&running->pass, step)) {
            break;
        }
        running->pass.sampled++;
        if (budget_us >= 0 && running->stats.control_ms >= limit_ms) {
            return suspend(self, running);
        }
    }
    free(running->saved_logits);
    running->saved_logits = NULL;
    /* The last token is new, or else its logits are wanted again if the job goes on. */
    bool keeps_last = step.finish != REINS_RUNNING && step.token == REINS_NO_TOKEN;
    kv_sequence_rewind(&running->slot->kv, slot_length(running->slot) - !keeps_last);
    if (context_is_full(running) && !context_shift_is_possible(running)) {
        cut_short(running, REINS_FINISH_LENGTH);
    }
    return REINS_OK;
}

static reins_status after_pass(const engine *self, job *running, int64_t budget_us) {
    engine_slot *slot = running->slot;
    running->stats.forward_passes += !running->in_prompt;
    running->stats.drafts += running->pass.drafted > 0;
    draft_model_read_prompt(&slot->draft, slot->kv.decoded,
                            MAX(running->pass.taken, engine_short_chunk(self)));
    if (running->pass.logits_at < 0) {
        kv_sequence_save_if_marked(&slot->kv);
        return REINS_OK;
    }
    if (running->in_prompt) {
        double now = clock_ms();
        running->in_prompt = false;
        running->stats.prompt_ms = now - running->since;
        running->since = now;
    }
    return sample_rows(self, running, budget_us);
}

/* ---- Failures ---- */

static void fail(job *running) {
    kv_sequence_rewind(&running->slot->kv, 0); /* there is no telling what the model holds */
    engine_cancel(running);
}

/* Whether a logit is NaN or plus infinity. */
static bool got_broken_logits(const engine *self, const job *failed) {
    for (int32_t row = failed->pass.sampled; row <= failed->pass.drafted; row++) {
        const float *logits = row_of(self, failed, row);
        for (reins_token token = 0; token < self->model->vocab->count; token++) {
            if (!(logits[token] < INFINITY)) {
                return true;
            }
        }
    }
    return false;
}

/* Jobs that are running decode their tokens again. */
static void start_afresh(engine *self) {
    FOR_EACH_SLOT(slot, self) {
        slot_give_back(slot, 0);
    }
    ram_cache_clear(&self->ram);
    self->model->wipe(self->model);
}

/* ---- The step ---- */

static bool has_turn(const engine_slot *slot) {
    return slot_is_running(slot) && slot->job->has_turn;
}

/* Media are decoded apart from the batch, and before it, which keeps the batch's logits valid. */
static void decode_media(engine *self) {
    FOR_EACH_SLOT(slot, self) {
        if (!has_turn(slot) || slot->job->pass.taken > 0 || slot->job->saved_logits ||
            !kv_sequence_due_media(&slot->kv)) {
            continue;
        }
        slot->job->stats.media_encoded++;
        if (kv_sequence_decode_media(&slot->kv, &slot->job->error) != REINS_OK) {
            fail(slot->job);
        }
    }
}

static void decode_batch(engine *self, int32_t size) {
    reins_error error;
    double before = self->now();
    reins_status status = self->model->decode(self->model, self->batch, size, &error);
    double ms = self->now() - before;
    const batch_entry *first = self->batch;
    if (status == REINS_OK && first->wants_logits && first->sequence == first[size - 1].sequence) {
        pace_note(&self->measured, size, ms);
    }
    self->passes++;
    FOR_EACH_SLOT(slot, self) {
        if (slot_is_running(slot)) {
            slot->job->debt_ms = MAX(0, slot->job->debt_ms - ms);
        }
        if (status != REINS_OK && has_turn(slot) && slot->job->pass.taken > 0) {
            slot->job->error = error;
            fail(slot->job);
        }
    }
}

static void shift_full_contexts(engine *self) {
    FOR_EACH_SLOT(slot, self) {
        if (slot_is_running(slot) && context_is_full(slot->job)) {
            context_shift(slot->job);
        }
    }
}

/* A share is never so short that ordinary controls would yield, which costs a copy of the logits.
 */
static int64_t share_of_budget(const engine *self) {
    enum { SHARE_MIN_US = 2000 };
    int64_t jobs = 0;
    FOR_EACH_SLOT(slot, self) {
        jobs += has_turn(slot);
    }
    return MIN(self->step_budget_us, MAX(self->step_budget_us / MAX(jobs, 1), SHARE_MIN_US));
}

static void sample_all(engine *self) {
    int64_t budget_us = share_of_budget(self);
    bool is_poisoned = false;
    FOR_EACH_SLOT(slot, self) {
        job *running = slot->job;
        reins_status status = !has_turn(slot)           ? REINS_OK
                              : running->saved_logits   ? sample_rows(self, running, budget_us)
                              : running->pass.taken > 0 ? after_pass(self, running, budget_us)
                                                        : REINS_OK;
        if (status == REINS_OK) {
            continue;
        }
        if (got_broken_logits(self, running)) {
            is_poisoned = true;
        } else if (status == REINS_ERROR_FAILED) {
            /* With sound logits, it is the request's pattern or grammar that took too much work. */
            running->error.status = REINS_ERROR_INPUT;
        }
        fail(running);
    }
    if (is_poisoned) {
        start_afresh(self);
    }
}

bool engine_step(engine *self) {
    shift_full_contexts(self);
    int32_t size;
    if (!batch_plan(self, &size)) {
        return false;
    }
    decode_media(self);
    if (size > 0) {
        decode_batch(self, size);
    }
    sample_all(self);
    return true;
}
