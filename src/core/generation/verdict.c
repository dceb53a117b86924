#include "core/generation/verdict.h"

static void take_ban(const reins_generation *self, verdict *out) {
    out->from = self->bans.match;
    out->objection = out->from == NO_MATCH ? NO_OBJECTION : BANNED_STRING;
}

static bool judge_text_before(reins_generation *self, token_place cut, bool ending, verdict *out) {
    if (!ban_watch_cut(&self->bans, &self->tokens, cut, ending)) {
        generation_truncate(self, cut.token);
        return false;
    }
    take_ban(self, out);
    return ban_watch_uncut(&self->bans, &self->tokens);
}

bool verdict_on_ending(reins_generation *self, verdict *out) {
    return judge_text_before(self, out->cut, true, out);
}

static bool judge_stop(reins_generation *self, verdict *out) {
    bool in_released = self->stops.start.token < self->record.released;
    out->cut = in_released ? (token_place){self->record.released, 0} : self->stops.start;
    out->finish = REINS_FINISH_STOP;
    /* Only a ban that ends before the stop does wins against it. */
    token_place before_end = {self->stops.end.token, self->stops.end.offset - 1};
    return out->objection == NO_OBJECTION || judge_text_before(self, before_end, false, out);
}

static bool judge_repeat(reins_generation *self, verdict *out) {
    long_repeat found;
    if (!repetition_check(&self->repeats, self->record.released, &found)) {
        return false;
    }
    bool first =
        out->objection == NO_OBJECTION || (found.word != NO_POSITION && found.word < out->from);
    if (found.start != NO_POSITION && first) {
        out->objection = LONG_REPEAT;
        out->from = found.word == NO_POSITION ? NO_MATCH : found.word;
        out->start = found.start;
    }
    return true;
}

bool verdict_on(reins_generation *self, reins_token token, verdict *out) {
    if (!generation_push(self, token)) {
        return false;
    }
    int32_t length = generation_length(self);
    *out = (verdict){.cut = {length, 0}};
    take_ban(self, out);
    out->finish = vocab_is(self->vocab, token, REINS_PIECE_END) ? REINS_FINISH_STOP
                  : length >= self->config.max_tokens           ? REINS_FINISH_LENGTH
                                                                : REINS_RUNNING;
    if (!(self->stops.matched ? judge_stop(self, out) : judge_repeat(self, out)) ||
        (out->objection == NO_OBJECTION && out->finish != REINS_RUNNING &&
         !verdict_on_ending(self, out))) {
        return false;
    }
    out->finish = out->objection == NO_OBJECTION ? out->finish : REINS_RUNNING;
    return true;
}
