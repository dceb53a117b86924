/* Objects to runs of words, and to openings, that the assistant's last replies already have. */
#include "core/generation/state.h"

/* An answer that a grammar shapes is data, as code is. */
static bool applies(const reins_generation *self) {
    return reuse_is_on(&self->config.reuse) && self->words.replies.count > 0 &&
           !grammar_cursor_holds_answer(&self->grammar);
}

static void free_state(reins_generation *self) {
    free(self->reuse_masked.places);
}

static reuse_search search_of(const reins_generation *self) {
    return (reuse_search){self->config.reuse, &self->words, generation_earliest_rewind(self),
                          generation_may_rewind_to(self, generation_length(self))};
}

static bool is_answering(const reins_generation *self) {
    return reasoning_is_writing(&self->reasoning, generation_length(self), IN_ANSWER);
}

/* Going back for every reuse would cost a chat a tenth of its speed, so the likely ones are masked
 * at their last word. */
static bool adjust(reins_generation *self, in_force *now) {
    word_cursor *text = &self->words;
    int32_t length = generation_length(self);
    if (!is_answering(self)) {
        return true;
    }
    reuse_search search = search_of(self);
    if (!word_cursor_follow(text, length)) {
        return false;
    }
    word_mark mark = *array_last(&text->marks);
    bool masked = word_cursor_suppose_end(text, (token_place){(int32_t)text->marks.count - 1, 0}) &&
                  adjustment_index_ready(&self->reuse_masked, self->vocab->count) &&
                  (word_cursor_count(text) == mark.passage || mark.traits != 0 ||
                   word_reader_in_code(&mark.reader) ||
                   reuse_masks(&search, &self->reuse_masked, &now->adjustments));
    word_cursor_rewind(text, length);
    return masked;
}

/* Judges the words from `first` on. */
static void judge_from(const reins_generation *self, int32_t first, verdict *out) {
    const word_cursor *text = &self->words;
    reuse_search search = search_of(self);
    for (int32_t end = first; end < word_cursor_count(text); end++) {
        reuse_match found;
        if (reuse_find(&search, end, &found)) {
            verdict_object(out, REUSE, text->words.at[found.blamed].read.first_letter,
                           text->words.at[found.first].read.start,
                           text->words.at[end].read.last_letter);
        }
    }
}

static bool judge(reins_generation *self, verdict *out) {
    judge_from(self, word_cursor_count_at(&self->words, generation_length(self) - 1), out);
    return true;
}

static bool judge_end(reins_generation *self, verdict *out) {
    int32_t length = generation_length(self);
    int32_t judged = word_cursor_count_at(&self->words, MIN(out->cut.token, MAX(length - 1, 0)));
    if (!word_cursor_suppose_end(&self->words, out->cut)) {
        return false;
    }
    judge_from(self, judged, out);
    return word_cursor_follow(&self->words, length);
}

static int32_t hold_from(const reins_generation *self) {
    reuse_search search = search_of(self);
    return self->config.rewind_limit > 0 && is_answering(self)
               ? word_cursor_hold_from(&self->words, reuse_open_word(&search))
               : generation_length(self);
}

static bool may_rewind(const reins_generation *self) {
    (void)self;
    return true;
}

const control reuse_control = {
    .name = "reuse",
    .free = free_state,
    .applies = applies,
    .adjust = adjust,
    .judge = judge,
    .judge_end = judge_end,
    .hold_from = hold_from,
    .may_rewind = may_rewind,
};
