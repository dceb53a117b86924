#include "engine/llama/context.h"

#include "core/draft/config.h"
#include "engine/llama/context_size.h"
#include "engine/llama/log.h"
#include "engine/llama/machine.h"
#include "engine/llama/probe.h"

#include <math.h>

/* Snapshots of a recurrent state undo a short draft for free. Their number bears on how drafts are
 * batched, so it follows from the model alone, and not from the memory that happens to be free. */
enum { SNAPSHOTS_MAX = 8 };
static const double SNAPSHOT_BYTES_MAX = 512 << 20;

/* The choices are ggml's own names for its types. */
static enum ggml_type cache_type(const reins_options *options, option_id id) {
    for (enum ggml_type type = 0; type < GGML_TYPE_COUNT; type++) {
        const char *name = ggml_type_name(type);
        if (name && options_chose(options, id, name)) {
            return type;
        }
    }
    return GGML_TYPE_F16;
}

static enum llama_flash_attn_type flash_attention(const reins_options *options) {
    if (options_chose(options, OPT_flash_attn, "auto")) {
        return LLAMA_FLASH_ATTN_TYPE_AUTO;
    }
    return options_chose(options, OPT_flash_attn, "on") ? LLAMA_FLASH_ATTN_TYPE_ENABLED
                                                        : LLAMA_FLASH_ATTN_TYPE_DISABLED;
}

static reins_status read_cache(const reins_options *options, struct llama_context_params *params,
                               reins_error *error) {
    params->flash_attn_type = flash_attention(options);
    params->type_k = cache_type(options, OPT_cache_type_k);
    params->type_v = cache_type(options, OPT_cache_type_v);
    params->offload_kqv = options_on(options, OPT_kv_offload);
    params->swa_full = options_on(options, OPT_swa_full);
    if (ggml_is_quantized(params->type_v) &&
        params->flash_attn_type == LLAMA_FLASH_ATTN_TYPE_DISABLED) {
        return error_input(error, "cache_type_v %s needs flash attention; leave out -fa off",
                           ggml_type_name(params->type_v));
    }
    return REINS_OK;
}

static enum llama_rope_scaling_type rope_scaling(const reins_options *options) {
    if (options_chose(options, OPT_rope_scaling, "none")) {
        return LLAMA_ROPE_SCALING_TYPE_NONE;
    }
    if (options_chose(options, OPT_rope_scaling, "linear")) {
        return LLAMA_ROPE_SCALING_TYPE_LINEAR;
    }
    return options_chose(options, OPT_rope_scaling, "yarn") ? LLAMA_ROPE_SCALING_TYPE_YARN
                                                            : LLAMA_ROPE_SCALING_TYPE_UNSPECIFIED;
}

static reins_status read_rope(const reins_options *options, struct llama_context_params *params,
                              reins_error *error) {
    const double *number = options->number;
    params->rope_scaling_type = rope_scaling(options);
    params->rope_freq_base = (float)number[OPT_rope_freq_base];
    params->rope_freq_scale = (float)number[OPT_rope_freq_scale];
    params->yarn_orig_ctx = (uint32_t)number[OPT_yarn_orig_ctx];
    params->yarn_ext_factor = (float)number[OPT_yarn_ext_factor];
    params->yarn_attn_factor = (float)number[OPT_yarn_attn_factor];
    params->yarn_beta_slow = (float)number[OPT_yarn_beta_slow];
    params->yarn_beta_fast = (float)number[OPT_yarn_beta_fast];
    if (number[OPT_rope_scale] > 0) {
        if (number[OPT_rope_freq_scale] > 0) {
            return error_input(error, "give rope_scale or its inverse rope_freq_scale, not both");
        }
        params->rope_freq_scale = 1 / (float)number[OPT_rope_scale];
    }
    return REINS_OK;
}

static bool should_abort(void *interrupted) {
    return is_interrupted(interrupted);
}

reins_status context_read_options(const llama_backend_request *request,
                                  struct llama_context_params *params, reins_error *error) {
    const reins_options *options = request->options;
    int32_t threads = options_int(options, OPT_threads);
    int32_t batch_threads = options_int(options, OPT_threads_batch);
    *params = llama_context_default_params();
    params->n_threads = threads > 0 ? threads : MIN(machine_cores(), GGML_MAX_N_THREADS);
    params->n_threads_batch = batch_threads > 0 ? batch_threads : params->n_threads;
    params->n_seq_max = (uint32_t)MAX(1, request->sequence_count);
    params->kv_unified = request->is_unified && params->n_seq_max > 1;
    /* libllama sets aside a row of logits for each sequence, and asserts that a batch has as many.
     */
    params->n_batch = MAX((uint32_t)options_int(options, OPT_batch_size), params->n_seq_max);
    params->n_ubatch = (uint32_t)options_int(options, OPT_ubatch_size);
    /* With several sequences libllama splits and reorders batches, and which snapshots it has
     * filled can't be told from outside. */
    draft_list drafts;
    TRY(draft_list_read(&drafts, options, error));
    bool verifies = !request->is_draft && params->n_seq_max == 1;
    params->n_rs_seq = verifies ? (uint32_t)MIN(draft_list_longest(&drafts), SNAPSHOTS_MAX) : 0;
    params->abort_callback = should_abort;
    params->abort_callback_data = (void *)request->interrupted;
    TRY(read_cache(options, params, error));
    return read_rope(options, params, error);
}

/* libllama grants them to a few architectures, and to others none. */
static uint32_t affordable_snapshots(const loaded_model *model,
                                     const struct llama_context_params *params) {
    double state_bytes = model->cache.state_bytes;
    /* Later releases abort unless a batch has room for more than a whole draft and its token. */
    uint32_t batch = MIN(params->n_batch, params->n_ubatch);
    uint32_t wanted = MIN(params->n_rs_seq, MAX(batch, 2) - 2);
    double count = state_bytes > 0 ? fmin(wanted, SNAPSHOT_BYTES_MAX / state_bytes) : 0;
    return count >= PROBE_BATCH - 1 ? (uint32_t)count : 0;
}

static struct llama_context *create(const loaded_model *model, struct llama_context_params params,
                                    int32_t size) {
    params.n_ctx = (uint32_t)size * cache_count(&params);
    log_forget();
    return llama_init_from_model(model->llama, params);
}

static reins_status explain_failure(int32_t size, reins_error *error) {
    if (log_ran_out_of_memory()) {
        return error_set(error, REINS_ERROR_MEMORY,
                         "a context of %d tokens doesn't fit in memory (%s); lower -c or -ub, or "
                         "quantise the cache with -ctk and -ctv",
                         size, log_reason());
    }
    return error_input(error, "can't run the model with these options: %s", log_reason());
}

reins_status context_open(loaded_model *model, struct llama_context_params params,
                          int checkpoint_count, int32_t *size, struct llama_context **context,
                          reins_error *error) {
    model->cache = cache_shape_measure(model->llama, &model->metadata, params);
    params.n_rs_seq = affordable_snapshots(model, &params);
    bool chooses = *size == 0;
    if (chooses) {
        *size = context_size_choose(model, &params, checkpoint_count);
    } else {
        TRY(context_size_split(&params, size, error));
        TRY(context_size_check(model, &params, *size, error));
    }
    *context = create(model, params, *size);
    if (!*context && params.n_rs_seq > 0 && log_ran_out_of_memory()) {
        params.n_rs_seq = 0;
        *context = create(model, params, *size);
    }
    /* The choice can't see how layers are spread over GPUs. */
    while (!*context && chooses && log_ran_out_of_memory() && *size >= 2 * CONTEXT_STEP) {
        *size = *size / 2 / CONTEXT_STEP * CONTEXT_STEP;
        *context = create(model, params, *size);
    }
    if (!*context) {
        return explain_failure(*size, error);
    }
    /* Not every encoder says in its metadata that it is one, but none gets a cache. */
    if (!llama_get_memory(*context)) {
        return error_input(error, "%s is an encoder-only model, which can't write text",
                           model->name);
    }
    log_detail("threads = %d, threads_batch = %d", llama_n_threads(*context),
               llama_n_threads_batch(*context));
    if (chooses) {
        log_note("%s, with a context of %d tokens%s (-c changes it)", model->name, *size,
                 cache_count(&params) > 1 ? " for each slot" : "");
    }
    return REINS_OK;
}
