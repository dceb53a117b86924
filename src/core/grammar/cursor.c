#include "core/grammar/cursor.h"

#include "core/slice.h"

#include <math.h>

static bool is_blank(const reins_vocab *vocab, reins_token token) {
    slice text = vocab_text(vocab, token);
    return text.size > 0 && slice_is_white_space(text) &&
           !vocab_is(vocab, token, REINS_PIECE_SPECIAL);
}

static bool list_exceptions(grammar_cursor *self) {
    const reins_vocab *vocab = self->source->vocab;
    const reasoning_tags *tags = self->source->tags;
    for (reins_token token = 0; token < vocab->count; token++) {
        if ((vocab_is(vocab, token, REINS_PIECE_HIDDEN) ||
             (tags->present && is_blank(vocab, token))) &&
            !array_push(&self->exceptions, token)) {
            return false;
        }
    }
    for (size_t i = 0; i < tags->opening.count; i++) {
        if (!array_push(&self->exceptions, tags->opening.at[i])) {
            return false;
        }
    }
    return true;
}

bool grammar_cursor_init(grammar_cursor *self, const grammar *rules, const reasoning_cursor *source,
                         bool shows_hidden, reins_error *fault) {
    *self = (grammar_cursor){.rules = rules,
                             .source = source,
                             .scope = rules->scope,
                             .shows_hidden = shows_hidden || rules->scope != GRAMMAR_OF_ANSWER,
                             .fault = fault};
    grammar_mark first = {.blanks = source->prelude.size > 0 ? GRAMMAR_BLANKS_MAX : 0};
    return list_exceptions(self) && array_push(&self->marks, first) &&
           rules->start(rules, &self->matcher, fault) == REINS_OK;
}

void grammar_cursor_free(grammar_cursor *self) {
    if (self->matcher) {
        self->matcher->free(self->matcher);
    }
    array_free(&self->exceptions);
    array_free(&self->rejected);
    array_free(&self->marks);
}

static int32_t length_of(const grammar_cursor *self) {
    return (int32_t)self->marks.count - 1;
}

static bool continues_opening(const grammar_cursor *self, int32_t length, reins_token token) {
    const token_list *opening = &self->source->tags->opening;
    int16_t spelled = self->marks.at[length].opening;
    return spelled != ANSWER_BEGUN && (size_t)spelled < opening->count &&
           opening->at[spelled] == token && !reasoning_is_spent(self->source, length);
}

bool grammar_cursor_opens(const grammar_cursor *self, int32_t index) {
    return continues_opening(self, index, self->source->tokens->at[index]) &&
           (size_t)self->marks.at[index].opening + 1 == self->source->tags->opening.count;
}

/* The matcher is emptied when an opening tag is whole. After a rewind into the tag it needs the
 * tag's first tokens again, and since a rewind can't fail, it gets them when it is next used. */
static bool refill(grammar_cursor *self) {
    for (; self->dropped > 0; self->dropped--) {
        reins_token token =
            self->source->tags->opening.at[array_last(&self->marks)->fed - self->dropped];
        if (self->matcher->push(self->matcher, token, self->fault) != REINS_OK) {
            return false;
        }
    }
    return true;
}

static bool is_spare_blank(const grammar_cursor *self, reins_token token) {
    return array_last(&self->marks)->blanks > 0 && is_blank(self->source->vocab, token);
}

/* A hidden token would count for the grammar, and then be missing from the text. */
static bool is_for_matcher(const grammar_cursor *self, reins_token token) {
    const reins_vocab *vocab = self->source->vocab;
    return !array_last(&self->marks)->strayed &&
           (self->shows_hidden || vocab_is(vocab, token, REINS_PIECE_END) ||
            !vocab_is(vocab, token, REINS_PIECE_HIDDEN));
}

/* Gives the matcher a token, if it `*fits` so far and the matcher takes it. */
static bool offer(grammar_cursor *self, reins_token token, int32_t *fits) {
    grammar_matcher *matcher = self->matcher;
    return !*fits ||
           (matcher->filter(matcher, &(reins_token){token}, fits, self->fault) == REINS_OK &&
            (!*fits || matcher->push(matcher, token, self->fault) == REINS_OK));
}

static bool follow_answer(grammar_cursor *self, reins_token token, grammar_mark *mark) {
    grammar_matcher *matcher = self->matcher;
    if (grammar_cursor_opens(self, length_of(self))) {
        matcher->rewind(matcher, 0);
        *mark = (grammar_mark){.blanks = GRAMMAR_BLANKS_MAX};
        return true;
    }
    int32_t fits =
        is_for_matcher(self, token) && !vocab_is(self->source->vocab, token, REINS_PIECE_END);
    if (!offer(self, token, &fits)) {
        return false;
    }
    bool in_tag = continues_opening(self, length_of(self), token);
    bool skipped = !fits && !in_tag && is_spare_blank(self, token);
    *mark = (grammar_mark){.fed = mark->fed + fits,
                           .opening = (int16_t)(in_tag ? mark->opening + 1 : ANSWER_BEGUN),
                           .blanks = (uint8_t)(skipped ? mark->blanks - 1 : 0),
                           .strayed = !fits && !skipped,
                           .has_ended = vocab_is(self->source->vocab, token, REINS_PIECE_END)};
    return true;
}

/* A call's tag is known only once it is whole, so the matcher catches up from its start. Of a token
 * that begins before the tag, it gets the rest a byte at a time. */
static bool follow_call_tag(grammar_cursor *self, grammar_mark *mark) {
    const reins_vocab *vocab = self->source->vocab;
    int32_t fits = !mark->strayed;
    for (token_place at = reasoning_call_tag(self->source)->start; at.token <= length_of(self);) {
        reins_token token = self->source->tokens->at[at.token];
        slice piece = vocab_text(vocab, token);
        if (at.offset > 0) {
            token = vocab_find(vocab, (slice){piece.bytes + at.offset++, 1});
        }
        at = at.offset > 0 && at.offset < piece.size ? at : (token_place){at.token + 1, 0};
        fits = fits && token != REINS_NO_TOKEN;
        if (!offer(self, token, &fits)) {
            return false;
        }
        mark->fed += fits;
    }
    *mark = (grammar_mark){.fed = mark->fed, .opening = ANSWER_BEGUN, .strayed = !fits};
    return true;
}

static bool follow_token(grammar_cursor *self, grammar_mark *mark) {
    if (length_of(self) < self->source->reply_start) {
        return true;
    }
    if (grammar_cursor_applies(self)) {
        return follow_answer(self, self->source->tokens->at[length_of(self)], mark);
    }
    return !reasoning_is_calling(self->source, length_of(self) + 1) || follow_call_tag(self, mark);
}

bool grammar_cursor_push(grammar_cursor *self) {
    grammar_mark mark = *array_last(&self->marks);
    if (!array_room(&self->marks, 1) || !refill(self)) {
        return false;
    }
    /* The mark is added even after a failure, so that the rewind reaches the matcher. */
    mark.has_ended = false;
    bool followed = follow_token(self, &mark);
    self->marks.at[self->marks.count++] = mark;
    return followed;
}

void grammar_cursor_rewind(grammar_cursor *self, int32_t length) {
    if (length >= length_of(self)) {
        return;
    }
    grammar_mark mark = self->marks.at[length];
    self->marks.count = (size_t)length + 1;
    self->dropped = mark.opening > 0 ? mark.fed : 0;
    self->matcher->rewind(self->matcher, mark.fed - self->dropped);
}

void grammar_cursor_settle(grammar_cursor *self, int32_t length) {
    if (self->marks.at[length].opening == ANSWER_BEGUN) {
        self->matcher->settle(self->matcher, self->marks.at[length].fed);
    }
}

int32_t grammar_cursor_first_stray(const grammar_cursor *self) {
    const reasoning_cursor *source = self->source;
    /* The matcher takes whole tokens, so it has missed any text after a tag in the same token. And
     * reasoning can't open once the answer has begun. */
    for (size_t i = 0; grammar_cursor_holds_answer(self) && i < source->stretches.count; i++) {
        const tag_stretch *tag = &source->stretches.at[i];
        slice piece = vocab_text(source->vocab, source->tokens->at[tag->end.token]);
        bool hides_text =
            tag->section == IN_ANSWER && !slice_is_white_space(slice_from(piece, tag->end.offset));
        if (hides_text || (tag->opens && !grammar_cursor_opens(self, tag->end.token))) {
            return tag->end.token;
        }
    }
    /* The start of an opening tag is no fault yet. */
    if (!array_last(&self->marks)->strayed || array_last(&self->marks)->opening > 0) {
        return NO_STRAY;
    }
    int32_t stray = length_of(self) - 1;
    while (self->marks.at[stray].strayed) {
        stray--;
    }
    return stray;
}

bool grammar_cursor_applies(const grammar_cursor *self) {
    if (!self->matcher) {
        return false;
    }
    text_kind section = reasoning_at(self->source, length_of(self)).section;
    return section == IN_CALL || (section == IN_ANSWER && grammar_cursor_holds_answer(self));
}

static bool is_allowed_anyway(const grammar_cursor *self, reins_token token) {
    return continues_opening(self, length_of(self), token) || is_spare_blank(self, token);
}

bool grammar_cursor_allows(grammar_cursor *self, reins_token token) {
    int32_t count = 1;
    return is_allowed_anyway(self, token) ||
           (is_for_matcher(self, token) && refill(self) &&
            self->matcher->filter(self->matcher, &token, &count, NULL) == REINS_OK && count == 1);
}

bool grammar_cursor_filter(grammar_cursor *self, reins_token *tokens, int32_t *count) {
    self->matcher->budget = self->budget;
    reins_status status = self->matcher->filter(self->matcher, tokens, count, self->fault);
    self->matcher->budget = NULL;
    return status == REINS_OK;
}

static bool mask_or_yield(grammar_cursor *self, const uint32_t **words) {
    self->matcher->budget = self->budget;
    reins_status status = self->matcher->mask(self->matcher, words, self->fault);
    self->matcher->budget = NULL;
    return status == REINS_OK;
}

bool grammar_cursor_admit_few(grammar_cursor *self, token_list *asked, const float *row,
                              float *out) {
    int32_t count = 0;
    for (size_t i = 0; i < asked->count; i++) {
        reins_token token = asked->at[i];
        if (is_allowed_anyway(self, token)) {
            out[token] = row[token];
        } else if (is_for_matcher(self, token)) {
            asked->at[count++] = token;
        }
    }
    if (count > 0 && !(refill(self) && grammar_cursor_filter(self, asked->at, &count))) {
        return false;
    }
    for (int32_t i = 0; i < count; i++) {
        out[asked->at[i]] = row[asked->at[i]];
    }
    return true;
}

static void copy_marked(const uint32_t *words, int32_t count, const float *row, float *out) {
    for (int32_t first = 0; first < count; first += 32) {
        for (uint32_t word = words[first / 32]; word != 0; word &= word - 1) {
            int32_t token = first + __builtin_ctz(word);
            if (token < count) {
                out[token] = row[token];
            }
        }
    }
}

bool grammar_cursor_admit_all(grammar_cursor *self, const float *row, float *out) {
    if (!array_last(&self->marks)->strayed) {
        const uint32_t *words;
        if (!refill(self) || !mask_or_yield(self, &words)) {
            return false;
        }
        copy_marked(words, self->source->vocab->count, row, out);
    }
    for (size_t i = 0; i < self->exceptions.count; i++) {
        reins_token token = self->exceptions.at[i];
        if (is_allowed_anyway(self, token)) {
            out[token] = row[token];
        } else if (!is_for_matcher(self, token)) {
            out[token] = -INFINITY;
        }
    }
    return true;
}
