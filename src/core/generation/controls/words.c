/* Follows the words of the chat, for the loop guard and the bans on reuse. */
#include "core/generation/state.h"

static bool applies(const reins_generation *self) {
    return loop_guard_control.applies(self) || reuse_is_on(&self->config.reuse);
}

static bool init(reins_generation *self, const token_list *prompt) {
    if (!applies(self)) {
        return true;
    }
    const token_list *before = self->prefill.is_reply ? &self->prefill.before : prompt;
    const reins_rules *rules = self->rules;
    turn_list turns = {0};
    self->words.source = &self->reasoning;
    bool has_read = turns_find(&rules->headers, &rules->tags, self->vocab, before, &turns) &&
                    word_cursor_init(&self->words, before, &turns);
    array_free(&turns.replies);
    return has_read;
}

static void free_state(reins_generation *self) {
    word_cursor_free(&self->words);
}

static bool push(reins_generation *self) {
    return word_cursor_follow(&self->words, generation_length(self));
}

static void rewind_to(reins_generation *self, int32_t length) {
    word_cursor_rewind(&self->words, length);
}

const control words_control = {
    .name = "words",
    .init = init,
    .free = free_state,
    .applies = applies,
    .push = push,
    .rewind = rewind_to,
};
