#include "server/outcome.h"

#include "core/generation/state.h"
#include "core/slice.h"

/* Whether the tokens spell `text` from the place where the output was cut. */
static bool follows_cut(const reins_generation *ended, slice text) {
    for (token_place at = ended->unread.end; text.size > 0 && at.token < generation_length(ended);
         at = (token_place){at.token + 1, 0}) {
        slice piece = slice_from(vocab_text(ended->vocab, ended->tokens.at[at.token]), at.offset);
        size_t size = MIN(piece.size, text.size);
        if (memcmp(piece.bytes, text.bytes, size) != 0) {
            return false;
        }
        text = slice_from(text, size);
    }
    return text.size == 0;
}

/* Of several that start at the cut, the shortest ended first. */
static slice stop_of(const job *done, const reins_options *options) {
    const string_list *stops = &options->texts[OPT_stop];
    slice found = {"", 0};
    for (size_t i = 0; done->finish == REINS_FINISH_STOP && i < string_list_count(stops); i++) {
        slice stop = string_list_get(stops, i);
        if ((found.size == 0 || stop.size < found.size) && follows_cut(done->generation, stop)) {
            found = stop;
        }
    }
    return found;
}

outcome outcome_of(const job *done, const reins_options *options) {
    const reins_generation *ended = done->generation;
    int32_t read =
        done->in_prompt ? MAX(done->at.decoded, done->stats.cached) : done->prompt_length;
    return (outcome){
        .finish = done->finish,
        .error = done->error,
        .filled_context = done->finish == REINS_FINISH_LENGTH &&
                          done->tokens.count >= (size_t)done->at.model->context_size,
        .stop = stop_of(done, options),
        .slot = done->at.sequence,
        .seed = reins_generation_stat(ended, "seed"),
        .usage = {.prompt = read - done->stats.cached,
                  .cached = done->stats.cached,
                  .generated = generation_length(ended),
                  .rewinds = reins_generation_stat(ended, "rewinds"),
                  .drafted = reins_generation_stat(ended, "drafted"),
                  .accepted = reins_generation_stat(ended, "accepted"),
                  .prompt_ms = done->stats.prompt_ms,
                  .generate_ms = done->stats.generate_ms,
                  .control_ms = done->stats.control_ms},
    };
}

void usage_add(usage_totals *to, const outcome *more) {
    to->prompt += more->usage.prompt;
    to->cached += more->usage.cached;
    to->generated += more->usage.generated;
    to->rewinds += more->usage.rewinds;
    to->drafted += more->usage.drafted;
    to->accepted += more->usage.accepted;
    to->prompt_ms += more->usage.prompt_ms;
    to->generate_ms += more->usage.generate_ms;
    to->control_ms += more->usage.control_ms;
}
