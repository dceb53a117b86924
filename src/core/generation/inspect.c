/* What a host can read from a generation without changing it. */
#include "core/generation/state.h"
#include "core/slice.h"

#include <string.h>

const char *reins_finish_name(reins_finish finish) {
    static const char *const names[] = {"running", "stop", "length", "dead_end", "cancelled"};
    return (size_t)finish < COUNT_OF(names) ? names[finish] : "unknown";
}

const reins_token *reins_generation_tokens(const reins_generation *generation, int32_t *count) {
    token_list generated = generation_tokens_from(generation, generation_start(generation));
    *count = (int32_t)generated.count;
    return generated.at;
}

const reins_choice *reins_generation_choices(const reins_generation *generation, int32_t position,
                                             int32_t *count) {
    int64_t index = (int64_t)generation_start(generation) + position;
    return draw_log_choices(&generation->draws, (int32_t)MIN(index, INT32_MAX), count);
}

int64_t reins_generation_stat(const reins_generation *generation, const char *name) {
    int32_t released = MAX(generation->record.released - generation_start(generation), 0);
    return strcmp(name, "released") == 0             ? released
           : strcmp(name, "seed") == 0               ? generation->config.seed
           : strcmp(name, "rewinds") == 0            ? generation->record.rewinds_ever
           : strcmp(name, "may_rewind") == 0         ? generation_may_rewind(generation)
           : strcmp(name, "prefill_call_bytes") == 0 ? prefill_call_bytes(generation)
                                                     : drafting_stat(&generation->drafts, name);
}

static slice stop_string_of(const reins_generation *self) {
    return self->ending.stop == NO_WORD
               ? slice_of("")
               : string_list_get(&self->rules->stop_strings, (size_t)self->ending.stop);
}

const char *reins_generation_describe(const reins_generation *generation, const char *name,
                                      size_t *size) {
    const char *first = draft_type_name(draft_list_first(&generation->config.drafts)->type);
    slice text =
        strcmp(name, "stop") == 0       ? stop_string_of(generation)
        : strcmp(name, "dead_end") == 0 ? slice_of(generation->ending.dead_end.message)
        : strcmp(name, "drafter") == 0  ? slice_of(first)
        : strcmp(name, "model_drafter") == 0
            ? slice_of(generation->drafts.model ? draft_origin_name(generation, FROM_MODEL) : "")
            : (slice){NULL, 0};
    *size = text.size;
    return text.bytes;
}
