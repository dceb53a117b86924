#include "cli/input/draft_options.h"

#include "cli/usage/help.h"
#include "core/draft/config.h"
#include "core/error.h"
#include "core/slice.h"

static const option_id inherited[] = {
    OPT_verbose, OPT_threads,    OPT_threads_batch, OPT_batch_size, OPT_ubatch_size, OPT_flash_attn,
    OPT_device,  OPT_kv_offload, OPT_mmap,          OPT_mlock,      OPT_repack,
};

static const struct {
    option_id flag, meaning;
} own[] = {
    {OPT_n_gpu_layers_draft, OPT_n_gpu_layers}, {OPT_device_draft, OPT_device},
    {OPT_threads_draft, OPT_threads},           {OPT_threads_draft, OPT_threads_batch},
    {OPT_cache_type_k_draft, OPT_cache_type_k}, {OPT_cache_type_v_draft, OPT_cache_type_v},
};

static reins_status refuse_idle_flags(const reins_options *options, reins_error *error) {
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        char spelled[FLAG_BYTES_MAX];
        if (options->given[own[i].flag]) {
            return error_input(error, "%s needs a draft model: give one with -md",
                               flag_of(slice_of(option_table[own[i].flag].name), spelled));
        }
    }
    return REINS_OK;
}

reins_status draft_options_settle(reins_options *options, reins_error *error) {
    bool has_model = options->given[OPT_model_draft];
    if (has_model && !options->given[OPT_spec_type]) {
        TRY(options_set(options, OPT_spec_type, slice_of(draft_type_name(DRAFT_MODEL)), error));
    }
    draft_list drafts;
    TRY(draft_list_read(&drafts, options, error));
    draft_type type = drafts.model.type;
    if (has_model && type < DRAFT_MODEL) {
        return error_input(error, "spec_type %s uses no draft model; leave out -md or --spec-type",
                           draft_type_name(draft_list_first(&drafts)->type));
    }
    if (!has_model && (type == DRAFT_MODEL || type == DRAFT_EAGLE3)) {
        return error_input(error, "spec_type %s needs a draft model: give one with -md",
                           draft_type_name(type));
    }
    return has_model ? REINS_OK : refuse_idle_flags(options, error);
}

static void borrow(reins_options *to, option_id id, const reins_options *from, option_id source) {
    to->number[id] = from->number[source];
    to->texts[id] = from->texts[source];
    to->given[id] = from->given[source];
}

reins_options draft_options_of(const reins_options *large, int32_t context_size) {
    reins_options options = {0};
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        options.number[id] = option_table[id].fallback;
    }
    for (size_t i = 0; i < COUNT_OF(inherited); i++) {
        borrow(&options, inherited[i], large, inherited[i]);
    }
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        bool inherits = own[i].flag == OPT_threads_draft && large->number[own[i].flag] <= 0;
        if (large->given[own[i].flag] && !inherits) {
            borrow(&options, own[i].meaning, large, own[i].flag);
        }
    }
    /* One GPU for the large model means that one for the small, unless it has its own. Any other
     * split is by layer. */
    if (options_chose(large, OPT_split_mode, "none") && !large->given[OPT_device_draft]) {
        borrow(&options, OPT_split_mode, large, OPT_split_mode);
        borrow(&options, OPT_main_gpu, large, OPT_main_gpu);
    }
    options.number[OPT_ctx_size] = context_size;
    return options;
}
