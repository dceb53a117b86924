#include "core/generation/verdict.h"

static bool match_before(reins_generation *self, token_place cut, bool ending, int32_t *match) {
    if (!ban_watch_cut(&self->bans, &self->tokens, cut, ending)) {
        generation_truncate(self, cut.token);
        return false;
    }
    *match = self->bans.match;
    return ban_watch_uncut(&self->bans, &self->tokens);
}

bool verdict_on_ending(reins_generation *self, verdict *out) {
    return match_before(self, out->cut, true, &out->banned_from);
}

bool verdict_on(reins_generation *self, reins_token token, verdict *out) {
    if (!generation_push(self, token)) {
        return false;
    }
    int32_t length = generation_length(self);
    *out = (verdict){self->bans.match, REINS_RUNNING, {length, 0}};
    if (self->stops.matched) {
        /* Only a ban that ends before the stop does wins against it. */
        token_place before_end = {self->stops.end.token, self->stops.end.offset - 1};
        if (out->banned_from != NO_MATCH &&
            !match_before(self, before_end, false, &out->banned_from)) {
            return false;
        }
        bool in_released = self->stops.start.token < self->record.released;
        out->cut = in_released ? (token_place){self->record.released, 0} : self->stops.start;
        out->finish = REINS_FINISH_STOP;
    } else if (vocab_is(self->vocab, token, REINS_PIECE_END)) {
        out->finish = REINS_FINISH_STOP;
    } else if (length >= self->config.max_tokens) {
        out->finish = REINS_FINISH_LENGTH;
    }
    if (out->banned_from == NO_MATCH && out->finish != REINS_RUNNING &&
        !verdict_on_ending(self, out)) {
        return false;
    }
    if (out->banned_from != NO_MATCH) {
        out->finish = REINS_RUNNING;
    }
    return true;
}
