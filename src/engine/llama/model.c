#include "engine/llama/model.h"

#include "core/options.h"
#include "core/slice.h"
#include "engine/llama/gguf_file.h"
#include "engine/llama/log.h"
#include "engine/llama/machine.h"

#include <math.h>
#include <stdio.h>

typedef struct {
    const llama_backend_request *request;
    int percent; /* the last one told, or -1 */
} loading;

static bool keep_loading(float share, void *user) {
    loading *self = user;
    if (self->request->progress && (int)(100 * share) != self->percent) {
        self->percent = (int)(100 * share);
        self->request->progress(share);
    }
    return !is_interrupted(self->request->interrupted);
}

/* libllama's reason doesn't say where an option is at fault, as with a bad pattern. */
static const char *suspected_options(const reins_options *options) {
    if (options->given[OPT_override_tensor]) {
        return options->given[OPT_override_kv] ? " with this override_tensor and override_kv"
                                               : " with this override_tensor";
    }
    return options->given[OPT_override_kv] ? " with this override_kv" : "";
}

static reins_status explain_failure(const llama_backend_request *request, reins_error *error) {
    if (is_interrupted(request->interrupted)) {
        return error_failed(error, "interrupted");
    }
    if (log_ran_out_of_memory()) {
        return error_set(error, REINS_ERROR_MEMORY,
                         "the model %s doesn't fit in memory (%s); on a GPU, try -cmoe or a lower "
                         "-ngl",
                         request->path, log_reason());
    }
    /* The diagnosis logs too, so keep the reason first. It stands if the file is sound. */
    error_write(error, REINS_ERROR_INPUT, 0, 0, "can't load the model %s%s: %s", request->path,
                suspected_options(request->options), log_reason());
    (void)gguf_file_diagnose("model", request->path, error);
    return REINS_ERROR_INPUT;
}

/* What kind of model this is, if it is one that can't write text a token at a time. */
static const char *unusable_kind(const loaded_model *self) {
    char causal[METADATA_TEXT_MAX];
    metadata_architecture_text(&self->metadata, "attention.causal", causal);
    if (llama_model_is_diffusion(self->llama)) {
        return "a diffusion model";
    }
    if (!llama_model_has_decoder(self->llama) || strcmp(causal, "false") == 0) {
        return "an encoder-only model";
    }
    if (llama_model_has_encoder(self->llama)) {
        return "an encoder-decoder model";
    }
    if (llama_vocab_type(llama_model_get_vocab(self->llama)) == LLAMA_VOCAB_TYPE_NONE) {
        return "a model without a tokenizer";
    }
    return NULL;
}

static void find_name(loaded_model *self, const char *path) {
    metadata_text(&self->metadata, "general.name", self->name);
    if (self->name[0] == '\0') {
        const char *slash = strrchr(path, '/');
        (void)snprintf(self->name, sizeof self->name, "%s", slash ? slash + 1 : path);
    }
}

static reins_status read_file(loaded_model *self, const llama_backend_request *request,
                              reins_error *error) {
    struct llama_model_params params = self->placement.params;
    params.kv_overrides = self->metadata.overrides.at;
#ifdef LLAMA_HAS_LOAD_MTP
    params.load_mtp = self->has_own_head;
#endif
    params.progress_callback = keep_loading;
    loading told = {request, -1};
    params.progress_callback_user_data = &told;
    keep_loading(0, &told); /* libllama first calls once the file is mapped, which can take long */
    log_forget();
    self->llama = llama_model_load_from_file(request->path, params);
    if (!self->llama) {
        return explain_failure(request, error);
    }
    self->metadata.model = self->llama;
    find_name(self, request->path);
    const char *kind =
        request->head == DRAFT_EAGLE3 && request->is_draft ? NULL : unusable_kind(self);
    if (kind) {
        return error_input(error, "%s is %s; Reins needs a decoder that writes one token at a time",
                           request->path, kind);
    }
    return REINS_OK;
}

static void note_speed(const loaded_model *self, const llama_backend_request *request) {
    if (self->gpus.count > 0) {
        return;
    }
    if (request->options->given[OPT_n_gpu_layers] && self->placement.params.n_gpu_layers != 0) {
        log_note("%s has no effect: libllama has no GPU to use",
                 request->is_draft ? "-ngld" : "-ngl");
    }
    if (!request->is_draft && devices_cpu_build_is_slow()) {
        log_note("this libllama is slow (no AVX2); `make native` builds a fast one");
    }
}

reins_status model_load(loaded_model *self, const llama_backend_request *request,
                        reins_error *error) {
    TRY(metadata_read_overrides(&self->metadata, request->options, error));
    TRY(gguf_file_check("model", request->path, error));
    if (request->vocab_only) {
        TRY(placement_vocab_only(&self->placement, error));
        return read_file(self, request, error);
    }
    devices_start();
    TRY(placement_read(&self->placement, request->options, error));
    self->has_own_head = request->head == DRAFT_AUTO
                             ? gguf_file_has_tested_head(request->path)
                             : request->head == DRAFT_MTP && !request->head_path;
    /* Measured first, because afterwards mapped weights would count as free and read ones not. */
    double host_memory = machine_free_memory();
    TRY(read_file(self, request, error));
    int32_t token_count = llama_vocab_n_tokens(llama_model_get_vocab(self->llama));
    TRY(suppressed_read(&self->suppressed, request->path, token_count, error));
    self->gpus = devices_in_use(&self->placement.params);
    double on_host = self->gpus.count > 0 ? 0 : (double)llama_model_size(self->llama);
    self->host_memory = fmax(0, host_memory - on_host);
    note_speed(self, request);
    return REINS_OK;
}

/* A pass of one token waits for the weights to be read, and more tokens share that wait. They don't
 * share arithmetic, which is most of the pass without SIMD, and they share few experts. */
float model_token_cost(const loaded_model *self) {
    const struct llama_model_params *placed = &self->placement.params;
    bool has_experts = metadata_architecture_number(&self->metadata, "expert_count") > 1;
    bool all_on_gpu =
        self->gpus.count > 0 && !placed->tensor_buft_overrides &&
        (placed->n_gpu_layers < 0 || placed->n_gpu_layers >= llama_model_n_layer(self->llama));
    if (all_on_gpu) {
        return has_experts ? 0.2f : 0.05f;
    }
    return devices_cpu_build_is_slow() ? 0.7f : has_experts ? 0.5f : 0.3f;
}

void model_free(loaded_model *self) {
    llama_model_free(self->llama);
    placement_free(&self->placement);
    metadata_free(&self->metadata);
    array_free(&self->suppressed);
}
