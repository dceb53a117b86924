#include "engine/llama/head_state.h"

#include "core/error.h"
#include "engine/llama/log.h"

#include <string.h>

static reins_status load_file(model_head *self, const loaded_model *large,
                              const llama_backend_request *request, reins_error *error) {
    llama_backend_request own = {.path = request->head_path,
                                 .options = request->head_options,
                                 .head = self->type,
                                 .is_draft = true,
                                 .interrupted = request->interrupted};
    TRY(model_load(&self->file, &own, error));
    if (llama_vocab_n_tokens(llama_model_get_vocab(self->file.llama)) !=
        llama_vocab_n_tokens(llama_model_get_vocab(large->llama))) {
        return error_input(error, "%s was made for another vocabulary", request->head_path);
    }
    return REINS_OK;
}

static reins_status check_mtp(const model_head *self, const loaded_model *own,
                              const loaded_model *large, reins_error *error) {
    char architecture[METADATA_TEXT_MAX];
    metadata_text(&own->metadata, "general.architecture", architecture);
    if (strstr(architecture, "assistant")) {
        return error_input(error, "a head that shares the model's cache is not supported");
    }
    if (!(metadata_architecture_number(&own->metadata, "nextn_predict_layers") > 0)) {
        return error_input(error, "%s has no layer for multi-token prediction", own->name);
    }
    return self->width == (size_t)llama_model_n_embd_out(large->llama)
               ? REINS_OK
               : error_input(error, "%s was made for a model of another width", own->name);
}

static reins_status prepare_eagle3(model_head *self, const loaded_model *large,
                                   reins_error *error) {
    const loaded_model *own = &self->file;
    self->layers = self->functions.layers_read(own->llama);
    self->layer_count = self->functions.layers_read_count(own->llama);
    self->layer_width = (size_t)llama_model_n_embd(large->llama);
    bool fits = self->layer_count > 0 &&
                metadata_architecture_number(&own->metadata, "target_hidden_size") ==
                    (double)self->layer_width;
    for (size_t i = 0; i < self->layer_count; i++) {
        fits &= self->layers[i] >= 0 && self->layers[i] < llama_model_n_layer(large->llama);
    }
    if (!fits) {
        return error_input(error, "%s is no EAGLE-3 model for %s", own->name, large->name);
    }
    size_t size = HEAD_BATCH * MAX(self->layer_count * self->layer_width, self->width);
    return array_reserve(&self->features, size) ? REINS_OK : error_memory(error);
}

static reins_status open_context(model_head *self, struct llama_model *model,
                                 struct llama_context_params params, reins_error *error) {
    params.n_ctx = llama_n_ctx(self->large);
    params.n_batch = params.n_ubatch = MAX(HEAD_BATCH, params.n_seq_max);
    params.n_rs_seq = 0;
    params.ctx_type = self->type == DRAFT_MTP ? LLAMA_CONTEXT_TYPE_MTP : params.ctx_type;
#ifdef LLAMA_HAS_OTHER_CONTEXT
    params.ctx_other = self->large;
#endif
    log_forget();
    if (!(self->context = llama_init_from_model(model, params))) {
        return error_input(error, "libllama can't run it: %s", log_reason());
    }
    self->sequence_count = (int32_t)params.n_seq_max;
    self->sequences = calloc(params.n_seq_max, sizeof *self->sequences);
    /* libllama gives a batch either states or tokens, and a head takes both. */
    self->batch = llama_batch_init(HEAD_BATCH, (int32_t)self->width, 1);
    self->batch.token = malloc(HEAD_BATCH * sizeof *self->batch.token);
    return self->sequences && self->batch.token && self->batch.embd ? REINS_OK
                                                                    : error_memory(error);
}

static reins_status set_up(model_head *self, const loaded_model *large,
                           struct llama_context_params params, const llama_backend_request *request,
                           reins_error *error) {
    const hidden_states *has = &self->functions;
    bool has_layers = has->keep_layer && has->layer && has->layers_read && has->layers_read_count;
    if (!has->keep_last || !has->last || !has->last_at ||
        (self->type != DRAFT_MTP && !has_layers)) {
        return error_input(error, "this libllama doesn't give the hidden states that it needs");
    }
    TRY(request->head_path ? load_file(self, large, request, error) : REINS_OK);
    const loaded_model *own = request->head_path ? &self->file : large;
    self->width = (size_t)llama_model_n_embd_out(own->llama);
    TRY(self->type == DRAFT_MTP ? check_mtp(self, own, large, error)
                                : prepare_eagle3(self, large, error));
    TRY(open_context(self, own->llama, params, error));
    has->keep_last(self->context, true, true);
    if (self->type == DRAFT_MTP) {
        has->keep_last(self->large, true, false);
    }
    for (size_t i = 0; i < self->layer_count; i++) {
        has->keep_layer(self->large, (uint32_t)self->layers[i], true);
    }
    return REINS_OK;
}

reins_status head_open(const loaded_model *large, struct llama_context *context,
                       struct llama_context_params params, const llama_backend_request *request,
                       model_head **opened, reins_error *error) {
    bool is_optional = request->head == DRAFT_AUTO;
    if (request->head == DRAFT_NONE || (is_optional && !large->has_own_head)) {
        return REINS_OK;
    }
    model_head *self = malloc(sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    draft_type type = is_optional ? DRAFT_MTP : request->head;
    *self = (model_head){.type = type, .functions = hidden_states_find(), .large = context};
    reins_error cause;
    reins_status status = set_up(self, large, params, request, &cause);
    if (status == REINS_OK) {
        *opened = self;
        return REINS_OK;
    }
    head_free(self);
    if (is_optional) {
        log_note("going on without the model's head for drafts: %s", cause.message);
        return REINS_OK;
    }
    return error_set(error, status, "%s: %s", draft_type_name(type), cause.message);
}

void head_free(model_head *self) {
    if (!self) {
        return;
    }
    for (int32_t i = 0; self->sequences && i < self->sequence_count; i++) {
        free(self->sequences[i].states);
    }
    free(self->sequences);
    llama_batch_free(self->batch);
    llama_free(self->context);
    model_free(&self->file);
    array_free(&self->guesses);
    array_free(&self->features);
    free(self);
}
