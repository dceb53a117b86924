/* Starting and retiring jobs. step.c runs them. */
#include "engine/engine.h"

#include "core/clock.h"
#include "core/error.h"
#include "engine/context_shift.h"
#include "engine/conversation_key.h"
#include "engine/prompt_cache.h"
#include "engine/shared_context.h"

reins_status engine_init(engine *self, backend *model, backend *draft, reins_error *error) {
    *self = (engine){
        .model = model,
        .slots = calloc((size_t)model->sequence_count, sizeof *self->slots),
        .order = (job **)calloc((size_t)model->sequence_count, sizeof *self->order),
        .batch = calloc((size_t)model->batch_size, sizeof *self->batch),
        .step_budget_us = STEP_BUDGET_US,
        .now = clock_ms,
    };
    if (!self->slots || !self->order || !self->batch ||
        !adapter_scales_copy(&self->scales, &model->adapters.scales)) {
        return error_memory(error);
    }
    FOR_EACH_SLOT(slot, self) {
        slot->kv = (kv_sequence){.model = model, .id = (int32_t)(slot - self->slots)};
    }
    return draft_source_init(self, draft) ? REINS_OK : error_memory(error);
}

static void job_free(job *self) {
    if (self) {
        reins_generation_free(self->generation);
        free(self->saved_logits);
        free(self);
    }
}

void engine_free(engine *self) {
    if (self->slots) {
        FOR_EACH_SLOT(slot, self) {
            slot_give_back(slot, 0);
            job_free(slot->job);
            sequence_free(&slot->kv.content);
            array_free(&slot->conversation_key);
        }
        draft_source_free(self);
    }
    ram_cache_clear(&self->ram);
    array_free(&self->scales);
    free(self->slots);
    free((void *)self->order);
    free(self->batch);
}

bool engine_has_slot(const engine *self, const job_request *request) {
    FOR_EACH_SLOT(slot, self) {
        if (slot_is_free_for(slot, request)) {
            return true;
        }
    }
    return false;
}

bool engine_has_room(const engine *self, const job_request *request) {
    return engine_has_slot(self, request) &&
           shared_context_admits(self, request->prompt->count,
                                 request->ticket > 0 ? request->ticket : INT64_MAX);
}

static reins_status check_prompt(const backend *model, size_t length, reins_error *error) {
    if (length == 0) {
        return error_input(error, "the prompt is empty");
    }
    if (length >= (size_t)model->context_size) {
        return error_input(error,
                           "the prompt has %zu tokens, which leaves no room in the context of %d; "
                           "shorten it, or raise -c",
                           length, model->context_size);
    }
    return REINS_OK;
}

static reins_status make_generation(const engine *self, job *fresh, const job_request *request,
                                    const token_list *text, reins_error *error) {
    /* A shallow copy, for the options that the model and the prompt have a say in. */
    reins_options options = *request->options;
    options.number[OPT_prefill_bytes] = request->prefill_bytes;
    int32_t room = self->model->context_size - fresh->prompt_length;
    int32_t wanted = options_int(&options, OPT_max_tokens);
    context_shift_configure(fresh, request, self->model);
    if (!fresh->shifting.is_on) {
        options.number[OPT_max_tokens] = wanted < 0 ? room : MIN(wanted, room);
    }
    options.number[OPT_rewind] = options_on(&options, OPT_rewind) && self->model->can_rewind;
    fresh->generation =
        reins_generation_new(request->rules, &options, text->at, (int32_t)text->count, error);
    if (!fresh->generation) {
        return error->status;
    }
    if (request->grammar) {
        TRY(reins_generation_use_grammar(fresh->generation, request->grammar, error));
    }
    reins_generation_trace(fresh->generation, request->on_trace, request->user);
    fresh->may_rewind = reins_generation_stat(fresh->generation, "may_rewind") == 1;
    return draft_list_read(&fresh->drafts, &options, error);
}

/* What may fail comes first, so that a bad request costs the slot nothing that it holds. */
static reins_status place(engine *self, job *fresh, const job_request *request,
                          prompt_forms *prompt, reins_error *error) {
    if (!sequence_text(&prompt->whole, &prompt->text.cells) ||
        !conversation_key_of(request->rules, &prompt->text.cells, &prompt->key)) {
        return error_memory(error);
    }
    fresh->slot = prompt_cache_choose(self, request, prompt);
    if (!fresh->slot) {
        return request->pinned == 0
                   ? error_failed(error, "all %d sequences are in use", self->model->sequence_count)
                   : error_failed(error, "sequence %d is not free", request->pinned - 1);
    }
    TRY(make_generation(self, fresh, request, &prompt->text.cells, error));
    if (!prompt_cache_load(self, fresh, request, prompt)) {
        return error_memory(error);
    }
    fresh->slot->job = fresh;
    fresh->scales_tick = fresh->slot->last_used = ++self->ticks;
    fresh->began = request->ticket > 0 ? request->ticket : self->ticks;
    draft_source_begin_job(self, fresh, request->owner);
    return REINS_OK;
}

reins_status engine_start(engine *self, const job_request *request, job **started,
                          reins_error *error) {
    TRY(check_prompt(self->model, request->prompt->count, error));
    if (request->media.count > 0 && !self->model->decode_media) {
        return error_input(error, "this model reads only text");
    }
    if (request->media.count > 0 && *array_last(request->prompt) == MEDIA_CELL) {
        return error_input(error, "the prompt must end in text");
    }
    const adapter_scales *usual = &self->model->adapters.scales;
    if (request->scales.count > 0 && request->scales.count != usual->count) {
        return error_input(error, "the model has %zu LoRA adapters, not %zu", usual->count,
                           request->scales.count);
    }
    job *fresh = malloc(sizeof *fresh);
    if (!fresh) {
        return error_memory(error);
    }
    *fresh = (job){.prompt_length = (int32_t)request->prompt->count,
                   .in_prompt = true,
                   .is_seeded = request->options->number[OPT_seed] >= 0,
                   .since = clock_ms(),
                   .on_text = request->on_text,
                   .on_token = request->on_token,
                   .user = request->user};
    prompt_forms prompt = {.whole = {*request->prompt, request->media,
                                     request->scales.count > 0 ? request->scales : *usual}};
    reins_status status = place(self, fresh, request, &prompt, &fresh->error);
    sequence_free(&prompt.text);
    array_free(&prompt.key);
    if (status != REINS_OK) {
        (void)error_set(error, status, "%s", fresh->error.message);
        job_free(fresh);
        return status;
    }
    *started = fresh;
    return REINS_OK;
}

void engine_retire(job *done) {
    engine_slot *slot = done->slot;
    /* One that ended while its sampling had yielded has left its draft in the model. */
    kv_sequence_rewind(&slot->kv, slot_length(slot));
    sequence_truncate(&slot->kv.content, slot->kv.decoded);
    draft_source_end_job(done);
    slot->job = NULL;
    job_free(done);
}

void engine_erase_slot(engine_slot *slot) {
    (void)snapshot_restore(&(slot_snapshot){0}, slot);
}

bool engine_restore_slot(engine *self, engine_slot *slot, const slot_snapshot *from) {
    if (!shared_context_make_room(self, slot, snapshot_cells(from))) {
        return false;
    }
    prompt_cache_spill(self, slot,
                       sequence_common_length(&slot->kv.content, &from->main.kv.content));
    slot->last_used = ++self->ticks;
    return snapshot_restore(from, slot);
}
