#include "core/generation/release.h"

#include "core/generation/trace.h"

/* Appends the text of token `index`, and of a special one at most `size` bytes. */
static bool deliver(reins_generation *self, int32_t index, size_t size) {
    slice part = transcript_part(&self->bans.seen, index);
    if (!buffer_append(&self->unread, part.bytes, part.size)) {
        return false;
    }
    uint32_t unshown =
        self->config.special ? REINS_PIECE_END : REINS_PIECE_END | REINS_PIECE_HIDDEN;
    if (size == 0 || !vocab_is(self->vocab, self->tokens.at[index], REINS_PIECE_SPECIAL) ||
        vocab_is(self->vocab, self->tokens.at[index], unshown)) {
        return true;
    }
    slice name = vocab_text(self->vocab, self->tokens.at[index]);
    return buffer_append(&self->unread, name.bytes,
                         utf8_valid_prefix(name.bytes, MIN(name.size, size)));
}

static bool release_up_to(reins_generation *self, int32_t length) {
    size_t unread = self->unread.count;
    for (int32_t index = self->record.released; index < length; index++) {
        if (!deliver(self, index, SIZE_MAX)) {
            self->unread.count = unread;
            return false;
        }
    }
    if (length > self->record.released) {
        ban_record_release(&self->record, length);
    }
    return true;
}

bool release_safe_tokens(reins_generation *self) {
    /* Bans that can't rewind gain nothing from holding tokens back. */
    bool rewinds = self->config.rewind_limit > 0;
    int32_t bans = ban_watch_open_from(&self->bans, &self->tokens, rewinds);
    int32_t stops = stop_watch_open_from(&self->stops, &self->tokens);
    int32_t repeats = generation_length(self) - (rewinds ? repetition_hold(&self->repeats) : 0);
    int32_t length = MIN(MIN(bans, stops), repeats);
    /* A dead end would leave the released text as the whole output. */
    while (length > self->record.released && !ban_watch_could_end(&self->bans, length)) {
        length--;
    }
    return release_up_to(self, length);
}

bool release_and_finish(reins_generation *self, token_place cut, reins_finish finish) {
    if (!ban_watch_cut(&self->bans, &self->tokens, cut, true) || !release_up_to(self, cut.token) ||
        !deliver(self, cut.token, cut.offset)) {
        generation_truncate(self, self->record.released);
        return false;
    }
    ban_record_release(&self->record, generation_length(self));
    self->finish = finish;
    return true;
}

static void drop_from(reins_generation *self, int32_t position, reins_finish finish) {
    if (position < generation_length(self)) {
        /* Ending can't fail, so the trace goes without this event if memory has run out. */
        (void)trace_rewind(self, position, finish_name(finish));
        generation_truncate(self, position);
    }
}

void drop_and_finish(reins_generation *self, reins_finish finish) {
    drop_from(self, self->record.released, finish);
    self->finish = finish;
}

void finish_here(reins_generation *self, reins_finish finish) {
    verdict ending = {.cut = {generation_length(self), 0}};
    bool judged = verdict_on_ending(self, &ending);
    while (judged && ending.objection != NO_OBJECTION && ending.from > self->record.released) {
        ending.cut.token = ending.from;
        drop_from(self, ending.from, finish);
        judged = verdict_on_ending(self, &ending);
    }
    if (!judged || ending.objection != NO_OBJECTION ||
        !release_and_finish(self, ending.cut, finish)) {
        drop_and_finish(self, finish);
    }
}

void reins_generation_cancel(reins_generation *generation) {
    if (generation->finish == REINS_RUNNING) {
        finish_here(generation, REINS_FINISH_CANCELLED);
    }
}

const char *reins_generation_release(reins_generation *generation, size_t *size) {
    *size = generation->unread.count;
    generation->unread.count = 0;
    if (*size == 0) {
        return "";
    }
    generation->unread.at[*size] = '\0';
    return generation->unread.at;
}
