#include "engine/engine.h"

#include "core/error.h"
#include "core/generation/state.h"
#include "engine/clock.h"

#include <string.h>

reins_status engine_init(engine *self, backend *model, reins_error *error) {
    *self = (engine){
        .model = model,
        .jobs = calloc((size_t)model->sequence_count, sizeof *self->jobs),
        .batch = calloc((size_t)model->batch_size, sizeof *self->batch),
    };
    return self->jobs && self->batch ? REINS_OK : error_memory(error);
}

void engine_free(engine *self) {
    for (int32_t i = 0; self->jobs && i < self->model->sequence_count; i++) {
        engine_retire(self, &self->jobs[i]);
    }
    free(self->jobs);
    free(self->batch);
}

static int32_t sequence_of(const engine *self, const job *of) {
    return (int32_t)(of - self->jobs);
}

static bool is_running(const job *candidate) {
    return candidate->generation && candidate->finish == REINS_RUNNING;
}

static reins_generation *new_generation(const backend *model, const job_request *request,
                                        reins_error *error) {
    /* A shallow copy, for the two options that the model has a say in. */
    reins_options options = *request->options;
    int32_t room = model->context_size - (int32_t)request->prompt->count;
    int32_t wanted = options_int(&options, OPT_max_tokens);
    options.number[OPT_max_tokens] = wanted < 0 ? room : MIN(wanted, room);
    options.number[OPT_rewind] = options_on(&options, OPT_rewind) && model->can_truncate;
    return reins_generation_new(request->rules, &options, request->prompt->at,
                                (int32_t)request->prompt->count, error);
}

reins_status engine_start(engine *self, const job_request *request, job **started,
                          reins_error *error) {
    const token_list *prompt = request->prompt;
    if (prompt->count == 0) {
        return error_input(error, "the prompt is empty");
    }
    if (prompt->count >= (size_t)self->model->context_size) {
        return error_input(error,
                           "the prompt has %zu tokens, which leaves no room in the context of %d; "
                           "shorten it, or raise -c",
                           prompt->count, self->model->context_size);
    }
    job *fresh = self->jobs;
    while (fresh->generation) {
        if (++fresh == self->jobs + self->model->sequence_count) {
            return error_failed(error, "all %d sequences are in use", self->model->sequence_count);
        }
    }
    *fresh = (job){
        .prompt_length = (int32_t)prompt->count,
        .in_prompt = true,
        .since = clock_ms(),
        .on_text = request->on_text,
        .user = request->user,
    };
    fresh->generation = new_generation(self->model, request, &fresh->error);
    if (fresh->generation && !array_reserve(&fresh->tokens, prompt->count)) {
        (void)error_memory(&fresh->error);
    }
    if (fresh->error.status == REINS_OK && request->grammar) {
        (void)generation_use_grammar(fresh->generation, request->grammar, &fresh->error);
    }
    reins_status status = fresh->error.status;
    if (status != REINS_OK) {
        (void)error_set(error, status, "%s", fresh->error.message);
        engine_retire(self, fresh);
        return status;
    }
    memcpy(fresh->tokens.at, prompt->at, prompt->count * sizeof *prompt->at);
    fresh->tokens.count = prompt->count;
    reins_generation_trace(fresh->generation, request->on_trace, request->user);
    *started = fresh;
    return REINS_OK;
}

void engine_retire(engine *self, job *done) {
    if (done->generation) {
        self->model->truncate(self->model, sequence_of(self, done), 0);
    }
    reins_generation_free(done->generation);
    array_free(&done->tokens);
    *done = (job){0};
}

static void deliver(job *from) {
    slice text;
    reins_part part;
    while ((text.bytes = reins_generation_release_part(from->generation, &text.size, &part)) &&
           text.size > 0) {
        from->on_text(from->user, text, part);
    }
    *(from->in_prompt ? &from->stats.prompt_ms : &from->stats.generate_ms) =
        clock_ms() - from->since;
}

void engine_cancel(job *running) {
    if (is_running(running)) {
        reins_generation_cancel(running->generation);
        running->finish = REINS_FINISH_CANCELLED;
        deliver(running);
    }
}

/* Adds as many of the job's undecoded tokens as fit, and returns the batch's new size. */
static int32_t add_to_batch(engine *self, job *from, int32_t size) {
    int32_t length = (int32_t)from->tokens.count;
    for (; from->decoded < length && size < self->model->batch_size; size++) {
        int32_t position = from->decoded++;
        bool last = from->decoded == length;
        self->batch[size] =
            (batch_entry){from->tokens.at[position], position, sequence_of(self, from), last};
        from->logits_at = last ? size : -1;
        from->in_batch = true;
    }
    return size;
}

/* Jobs that are generating go first, so that a long prompt only takes the room that is left. */
static int32_t fill_batch(engine *self) {
    int32_t size = 0;
    for (int prompts = 0; prompts <= 1; prompts++) {
        for (job *next = self->jobs; next < self->jobs + self->model->sequence_count; next++) {
            if (is_running(next) && next->in_prompt == prompts) {
                size = add_to_batch(self, next, size);
            }
        }
    }
    return size;
}

/* Makes the model follow a step. This is the only place where it gives tokens back. */
static reins_status follow(engine *self, job *running, reins_step step) {
    int32_t kept = running->prompt_length + step.position;
    running->tokens.count = (size_t)kept;
    if (step.token == REINS_NO_TOKEN) {
        kept--; /* its logits are wanted again */
    } else if (!array_push(&running->tokens, step.token)) {
        return error_memory(&running->error);
    }
    if (step.finish == REINS_RUNNING && kept < running->decoded) {
        running->decoded = self->model->truncate(self->model, sequence_of(self, running), kept);
    }
    return REINS_OK;
}

static reins_status advance(engine *self, job *running) {
    const float *logits = self->model->logits(self->model, running->logits_at);
    double before = clock_ms();
    if (running->in_prompt) {
        running->in_prompt = false;
        running->stats.prompt_ms = before - running->since;
        running->since = before;
    }
    reins_step step;
    TRY(reins_generation_sample(running->generation, logits, &step, &running->error));
    running->stats.control_ms += clock_ms() - before;
    TRY(follow(self, running, step));
    running->finish = step.finish;
    deliver(running);
    return REINS_OK;
}

bool engine_step(engine *self) {
    int32_t size = fill_batch(self);
    if (size == 0) {
        return false;
    }
    reins_error error;
    reins_status status = self->model->decode(self->model, self->batch, size, &error);
    for (job *next = self->jobs; next < self->jobs + self->model->sequence_count; next++) {
        if (!next->in_batch) {
            continue;
        }
        next->in_batch = false;
        next->stats.forward_passes += !next->in_prompt;
        if (status != REINS_OK) {
            next->error = error;
        }
        if (status != REINS_OK || (next->logits_at >= 0 && advance(self, next) != REINS_OK)) {
            engine_cancel(next);
        }
    }
    return true;
}
