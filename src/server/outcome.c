#include "server/outcome.h"

#include "core/slice.h"
#include "engine/context_shift.h"

/* The generation's copy is freed with it, so this finds the stop string in the options. */
static slice stop_of(const job *done, const reins_options *options) {
    slice matched;
    matched.bytes = reins_generation_describe(done->generation, "stop", &matched.size);
    const string_list *stops = &options->texts[OPT_stop];
    for (size_t i = 0; i < string_list_count(stops); i++) {
        slice stop = string_list_get(stops, i);
        if (stop.size == matched.size && memcmp(stop.bytes, matched.bytes, stop.size) == 0) {
            return stop;
        }
    }
    return slice_of("");
}

usage_totals usage_of(const job *running) {
    const reins_generation *generation = running->generation;
    int32_t generated;
    reins_generation_tokens(generation, &generated);
    int32_t read = running->in_prompt ? MAX(running->slot->kv.decoded, running->stats.cached)
                                      : running->prompt_length;
    return (usage_totals){.prompt = read - running->stats.cached,
                          .cached = running->stats.cached,
                          .generated = generated,
                          .media_encoded = running->stats.media_encoded,
                          .rewinds = reins_generation_stat(generation, "rewinds"),
                          .drafts = running->stats.drafts,
                          .drafted = reins_generation_stat(generation, "drafted"),
                          .accepted = reins_generation_stat(generation, "accepted"),
                          .prompt_ms = running->stats.prompt_ms,
                          .generate_ms = running->stats.generate_ms,
                          .control_ms = running->stats.control_ms};
}

outcome outcome_of(const job *done, const reins_options *options) {
    return (outcome){
        .finish = done->finish,
        .error = done->error,
        .filled_context = done->shifting.dropped > 0 ||
                          (done->finish == REINS_FINISH_LENGTH && context_is_full(done)),
        .stop = stop_of(done, options),
        .slot = done->slot->kv.id,
        .seed = reins_generation_stat(done->generation, "seed"),
        .usage = usage_of(done),
    };
}

void usage_add(usage_totals *to, const outcome *more) {
    to->prompt += more->usage.prompt;
    to->cached += more->usage.cached;
    to->generated += more->usage.generated;
    to->media_encoded += more->usage.media_encoded;
    to->rewinds += more->usage.rewinds;
    to->drafts += more->usage.drafts;
    to->drafted += more->usage.drafted;
    to->accepted += more->usage.accepted;
    to->prompt_ms += more->usage.prompt_ms;
    to->generate_ms += more->usage.generate_ms;
    to->control_ms += more->usage.control_ms;
}
