/* The sampler settings that a model's makers recommend. */
#include "engine/llama/llama_backend.h"

#include "core/options.h"
#include "core/slice.h"
#include "engine/llama/log.h"
#include "engine/llama/state.h"

/* Sampler settings only: a downloaded file must not reach options that name files or rules. */
static option_id find_setting(slice name) {
    bool negates = false;
    if (slice_is_name(name, slice_of("sequence"))) {
        return option_find(slice_of("samplers"), &negates);
    }
    option_id id = option_find(name, &negates);
    return id < SETTING_COUNT && !negates ? id : OPTION_NONE;
}

static void apply(const metadata *source, const char *key, option_id id, reins_options *options) {
    char value[METADATA_TEXT_MAX];
    reins_error error;
    if (id == OPTION_NONE) {
        log_note("ignoring the model's %s: Reins has no such setting", key);
    } else if (!options->given[id] && metadata_text(source, key, value) &&
               options_set(options, id, slice_of(value), &error) != REINS_OK) {
        log_note("ignoring the model's %s: %s", key, error.message);
    }
}

void llama_backend_default_settings(const backend *self, reins_options *options) {
    static const char prefix[] = "general.sampling.";
    const metadata *source = &((const backend_state *)self)->model.metadata;
    char key[METADATA_TEXT_MAX];
    for (size_t i = 0; metadata_key(source, i, key); i++) {
        if (slice_starts_with(slice_of(key), prefix)) {
            apply(source, key, find_setting(slice_of(key + strlen(prefix))), options);
        }
    }
}
