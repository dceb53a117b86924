/* For hosts that choose tokens, or take them back, themselves. */
#include "core/generation/trace.h"

reins_status reins_generation_accept(reins_generation *generation, reins_token token,
                                     reins_error *error) {
    TRY(generation_check_running(generation, error));
    TRY(vocab_check_token(generation->vocab, token, error));
    if (!generation->trace.sink) {
        return generation_push(generation, token) ? REINS_OK
                                                  : generation_failure(generation, error);
    }
    verdict judged;
    bool added = generation_derive(generation) && verdict_on(generation, token, &judged) &&
                 trace_token(generation, &judged, false);
    return added ? REINS_OK : generation_failure(generation, error);
}

reins_status reins_generation_rewind(reins_generation *generation, int32_t position,
                                     reins_error *error) {
    TRY(generation_check_running(generation, error));
    if (position < generation->record.released || position > generation_length(generation)) {
        return error_input(error, "can't rewind to %d: %d tokens are released, of %d", position,
                           generation->record.released, generation_length(generation));
    }
    if (position < generation_length(generation) && !trace_rewind(generation, position, "host")) {
        return error_memory(error);
    }
    generation_truncate(generation, position);
    return REINS_OK;
}

reins_status reins_generation_explain(reins_generation *generation, reins_error *error) {
    TRY(generation_check_running(generation, error));
    return generation_derive(generation) && trace_next(generation)
               ? REINS_OK
               : generation_failure(generation, error);
}
