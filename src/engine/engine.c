#include "engine/engine.h"

#include "core/clock.h"
#include "core/error.h"
#include "core/generation/state.h"

/* Where a refused draft is undone by a checkpoint, the accepted part is decoded twice. A draft
 * waits while more than a few such tokens do, or its checkpoint would fall ever further behind. */
#define CHECKPOINT_COST_FACTOR 1.25F
enum { BACKLOG_MAX = 4 };

reins_status engine_init(engine *self, backend *model, backend *small, reins_error *error) {
    *self = (engine){
        .model = model,
        .draft_model = small,
        .jobs = calloc((size_t)model->sequence_count, sizeof *self->jobs),
        .batch = calloc((size_t)model->batch_size, sizeof *self->batch),
        .draft_batch = calloc(small ? (size_t)small->batch_size : 1, sizeof *self->batch),
        .draft = reins_generation_draft,
    };
    return self->jobs && self->batch && self->draft_batch ? REINS_OK : error_memory(error);
}

void engine_free(engine *self) {
    for (int32_t i = 0; self->jobs && i < self->model->sequence_count; i++) {
        engine_retire(&self->jobs[i]);
    }
    free(self->jobs);
    free(self->batch);
    free(self->draft_batch);
    ngram_table_free(&self->shared_ngrams);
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
    options.number[OPT_rewind] = options_on(&options, OPT_rewind) && model->can_rewind;
    return reins_generation_new(request->rules, &options, request->prompt->at,
                                (int32_t)request->prompt->count, error);
}

static reins_status equip(engine *self, job *fresh, const job_request *request) {
    const token_list *prompt = request->prompt;
    reins_generation *generation = fresh->generation =
        new_generation(self->model, request, &fresh->error);
    if (!generation) {
        return fresh->error.status;
    }
    if (request->grammar) {
        TRY(generation_use_grammar(generation, request->grammar, &fresh->error));
    }
    if (self->draft_model) {
        track at = {.model = self->draft_model, .sequence = fresh->at.sequence};
        if (!draft_model_init(&fresh->small, at, self->draft_batch, self->model->vocab->count,
                              prompt)) {
            return error_memory(&fresh->error);
        }
        reins_generation_draft_model(generation, draft_model_logits, &fresh->small);
    }
    if (!fresh->is_seeded) {
        drafter_share(&generation->drafts.guesser, &self->shared_ngrams);
    }
    fresh->has_bans = generation_may_rewind(generation);
    reins_generation_trace(generation, request->on_trace, request->user);
    return token_list_append(&fresh->tokens, prompt->at, prompt->count)
               ? REINS_OK
               : error_memory(&fresh->error);
}

bool engine_has_room(const engine *self, const job_request *request) {
    for (int32_t i = 0; i < self->model->sequence_count; i++) {
        if (!self->jobs[i].generation && (request->pinned == 0 || request->pinned == i + 1)) {
            return true;
        }
    }
    return false;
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
        .at = {.model = self->model, .sequence = (int32_t)(fresh - self->jobs)},
        .is_seeded = request->options->number[OPT_seed] >= 0,
        .in_prompt = true,
        .since = clock_ms(),
        .on_text = request->on_text,
        .on_token = request->on_token,
        .user = request->user,
    };
    reins_status status = equip(self, fresh, request);
    if (status != REINS_OK) {
        (void)error_set(error, status, "%s", fresh->error.message);
        engine_retire(fresh);
        return status;
    }
    *started = fresh;
    return REINS_OK;
}

void engine_retire(job *done) {
    track_rewind(&done->at, 0);
    draft_model_free(&done->small);
    reins_generation_free(done->generation);
    array_free(&done->tokens);
    *done = (job){0};
}

static int32_t released_of(const job *running) {
    return running->generation->record.released;
}

static void deliver_text(job *from, int32_t tokens) {
    slice text;
    reins_part part;
    while ((text = outbox_take_part(&from->generation->unread, tokens, &part)).size > 0) {
        from->on_text(from->user, text, part);
    }
}

static void deliver(job *from) {
    while (from->on_token && from->told < released_of(from)) {
        deliver_text(from, from->told + 1);
        from->on_token(from->user, from->generation, from->told++);
    }
    deliver_text(from, INT32_MAX);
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

/* Guesses at the tokens that follow the job's, up to `room` of them. */
static int32_t make_draft(engine *self, job *from, int32_t room, reins_token tokens[DRAFT_MAX]) {
    static const pace unmeasured;
    const backend *model = self->model;
    int32_t backlog = (int32_t)from->tokens.count - from->at.decoded;
    bool restores = model->free_depth == 0;
    bool waits = model->free_depth < DRAFT_MAX && backlog > BACKLOG_MAX;
    if (from->in_prompt || !model->can_rewind || room <= 0 || waits) {
        return 0;
    }
    double before = clock_ms() - from->small.ms;
    float costs[DRAFT_MAX + 1];
    room = MIN(room, DRAFT_MAX);
    pace_costs(from->is_seeded ? &unmeasured : &self->measured, model->token_cost, costs, room);
    for (int32_t more = 1; restores && more <= room; more++) {
        costs[more] = 1 + (costs[more] - 1) * CHECKPOINT_COST_FACTOR;
    }
    from->small.standing = (int32_t)from->tokens.count - from->prompt_length;
    from->small.released = released_of(from);
    int32_t count = self->draft(from->generation, costs, tokens, room);
    from->stats.control_ms += clock_ms() - from->small.ms - before;
    return count;
}

/* Adds as many of the job's undecoded tokens as fit, and a draft that leaves `reserved` entries for
 * other jobs. Returns the batch's new size. */
static int32_t add_to_batch(engine *self, job *from, int32_t size, int32_t reserved) {
    track *at = &from->at;
    int32_t length = (int32_t)from->tokens.count;
    int32_t end = MIN(length, at->decoded + self->model->batch_size - size);
    if (from->has_bans && track_needs_checkpoints(at)) {
        /* A rewind may want the logits of the token before the first held one again, which at first
         * is the prompt's last. */
        int32_t oldest = from->prompt_length + released_of(from) - 1;
        if (from->in_prompt && at->decoded < oldest) {
            end = MIN(end, oldest);
        } else {
            track_prepare_bans(at, oldest);
        }
    }
    reins_token guesses[DRAFT_MAX];
    int32_t room = self->model->batch_size - size - (length - at->decoded) - reserved;
    from->drafted = make_draft(self, from, room, guesses);
    if (from->drafted > 0) {
        track_prepare_draft(at, length - at->decoded - 1 + from->drafted);
    }
    from->in_batch = at->decoded < end;
    from->logits_at = end == length ? size + length - 1 - at->decoded : -1;
    while (at->decoded < end) {
        int32_t position = at->decoded++;
        self->batch[size++] = (batch_entry){from->tokens.at[position], position, at->sequence,
                                            position == length - 1};
    }
    for (int32_t i = 0; i < from->drafted; i++) {
        self->batch[size++] = (batch_entry){guesses[i], at->decoded++, at->sequence, true};
    }
    return size;
}

/* Jobs that are generating go first, so that a long prompt only takes the room that is left. */
static int32_t fill_batch(engine *self) {
    job *end = self->jobs + self->model->sequence_count;
    int32_t waiting = 0;
    for (const job *next = self->jobs; next < end; next++) {
        waiting += is_running(next);
    }
    int32_t size = 0;
    for (int prompts = 0; prompts <= 1; prompts++) {
        for (job *next = self->jobs; next < end; next++) {
            if (is_running(next) && next->in_prompt == prompts) {
                size = add_to_batch(self, next, size, --waiting);
            }
        }
    }
    return size;
}

static reins_status take_step(job *running, const float *logits, reins_step *step) {
    double before = clock_ms();
    if (running->in_prompt) {
        running->in_prompt = false;
        running->stats.prompt_ms = before - running->since;
        running->since = before;
    }
    TRY(reins_generation_sample(running->generation, logits, step, &running->error));
    running->stats.control_ms += clock_ms() - before;
    running->tokens.count = (size_t)running->prompt_length + (size_t)step->position;
    if (step->token != REINS_NO_TOKEN && !array_push(&running->tokens, step->token)) {
        return error_memory(&running->error);
    }
    running->finish = step->finish;
    deliver(running);
    return REINS_OK;
}

/* Samples just as without a draft, for as long as the batch has the logits that are wanted next. */
static reins_status advance(engine *self, job *running) {
    const batch_entry *entry = &self->batch[running->logits_at];
    const batch_entry *last = entry + running->drafted;
    reins_step step;
    do {
        const float *logits = self->model->logits(self->model, (int32_t)(entry - self->batch));
        TRY(take_step(running, logits, &step));
    } while (entry++ < last && step.finish == REINS_RUNNING && step.token == entry->token &&
             running->prompt_length + step.position == entry->position);
    if (step.finish == REINS_RUNNING) {
        /* The last token is new, or else its logits are wanted again. */
        track_rewind(&running->at, (int32_t)running->tokens.count - 1);
    }
    return REINS_OK;
}

bool engine_step(engine *self) {
    int32_t size = fill_batch(self);
    if (size == 0) {
        return false;
    }
    reins_error error;
    double before = clock_ms();
    reins_status status = self->model->decode(self->model, self->batch, size, &error);
    if (status == REINS_OK && self->batch[0].wants_logits && self->batch[size - 1].wants_logits) {
        pace_note(&self->measured, size, clock_ms() - before);
    }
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
