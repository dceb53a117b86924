/* Follows the scripts, and derives the settings and the biases of their phases. */
#include "core/generation/state.h"

#include <math.h>

#define FOR_EACH_SCRIPT(cursor, generation)                                                        \
    for (script_cursor * (cursor) = (generation)->scripts;                                         \
         (cursor) < (generation)->scripts + (generation)->rules->scripts.count; (cursor)++)

static bool init(reins_generation *self, const token_list *prompt) {
    /* The sections have read the prompt as far as the reply, and the script may start later. */
    slice prelude = generation_script_start(self) == generation_reply_start(self)
                        ? self->reasoning.prelude
                        : reasoning_prelude(&self->rules->tags, self->vocab, prompt);
    bool started = true;
    for (size_t i = 0; started && i < self->rules->scripts.count; i++) {
        started = script_cursor_init(&self->scripts[i], &self->rules->scripts.at[i], self->vocab,
                                     prelude);
    }
    return started;
}

static void free_state(reins_generation *self) {
    for (size_t i = 0; i < SCRIPTS_MAX; i++) {
        script_cursor_free(&self->scripts[i]);
    }
}

static bool push(reins_generation *self) {
    token_list tokens = generation_tokens_from(self, generation_script_start(self));
    bool pushed = true;
    FOR_EACH_SCRIPT(cursor, self) {
        pushed = pushed && (tokens.count == 0 || script_cursor_push(cursor, &tokens));
    }
    return pushed;
}

static void rewind_to(reins_generation *self, int32_t length) {
    FOR_EACH_SCRIPT(cursor, self) {
        script_cursor_rewind(cursor, MAX(length - generation_script_start(self), 0));
    }
}

static bool adjust(reins_generation *self, in_force *now) {
    token_list tokens = generation_tokens_from(self, generation_script_start(self));
    now->phase = script_cursor_phase(self->scripts);
    self->trace.deltas.count = 0;
    FOR_EACH_SCRIPT(cursor, self) {
        if (!script_cursor_add_deltas(cursor, now->deltas,
                                      self->trace.sink ? &self->trace.deltas : NULL)) {
            return false;
        }
        if (now->forced == REINS_NO_TOKEN &&
            !script_cursor_adjust(cursor, &tokens, &now->adjustments)) {
            return false;
        }
    }
    for (option_id id = 0; id < SETTING_COUNT; id++) {
        /* Rounding to 12 decimals makes 0.3 - 0.1 - 0.2 the 0 that turns a sampler off. */
        if (now->deltas[id] != 0) {
            now->settings[id] =
                option_clamp(id, round((now->settings[id] + now->deltas[id]) * 1e12) / 1e12);
        }
    }
    return true;
}

const control script_control = {
    .name = "script",
    .init = init,
    .free = free_state,
    .push = push,
    .rewind = rewind_to,
    .adjust = adjust,
};
