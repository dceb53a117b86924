/* Takes a loop back, and then steers away from repeats for a while. */
#include "core/generation/state.h"
#include "core/words/steering.h"

/* Tokens for which it steers after the last loop, and after a runaway. */
enum { STEERED_TOKENS = 1024, RUNAWAY_STEERED_TOKENS = 256 };

/* Tokens that make a runaway. Fewer do in steered prose, where numbers are the model's easy way
 * out. */
enum { RUNAWAY_TOKENS = 256, STEERED_RUNAWAY_TOKENS = 48 };

enum { EITHER_KIND = 1 << DIRECT_LOOP | 1 << DIRECT_RUNAWAY };

/* A rule about loops would never fire without it. */
static bool applies(const reins_generation *self) {
    return self->config.guards_loops ||
           (self->rules->rule_set.event_kinds & event_bit(EVENT_LOOP)) != 0;
}

static bool init(reins_generation *self, const token_list *prompt) {
    (void)prompt;
    self->guard.finder = (loop_finder){.config = self->config.loops, .text = &self->words};
    return !applies(self) || adjustment_index_ready(&self->guard.penalised, self->vocab->count);
}

static void free_state(reins_generation *self) {
    loop_guard *guard = &self->guard;
    loop_finder_free(&guard->finder);
    runaway_free(&guard->runaway);
    array_free(&guard->loops);
    array_free(&guard->runaways);
    free(guard->penalised.places);
}

static bool has_directive(const reins_generation *self, int32_t position, unsigned kinds) {
    return position >= generation_start(self) &&
           ban_record_directive(&self->record, position, self->prefixes.at[position], kinds);
}

static bool push(reins_generation *self) {
    loop_guard *guard = &self->guard;
    int32_t last = generation_length(self) - 1;
    return (!has_directive(self, last, EITHER_KIND) || array_push(&guard->loops, last)) &&
           (!has_directive(self, last, 1 << DIRECT_RUNAWAY) ||
            array_push(&guard->runaways, last)) &&
           (last < generation_reply_start(self) ||
            runaway_push(&guard->runaway, self->tokens.at[last]));
}

static void forget_from(position_list *positions, int32_t length) {
    while (positions->count > 0 && *array_last(positions) >= length) {
        positions->count--;
    }
}

static void rewind_to(reins_generation *self, int32_t length) {
    forget_from(&self->guard.loops, length);
    forget_from(&self->guard.runaways, length);
    runaway_rewind(&self->guard.runaway, MAX(length - generation_reply_start(self), 0));
}

/* ---- Steering ---- */

bool loop_guard_is_at_loop(const reins_generation *self) {
    return has_directive(self, generation_length(self), EITHER_KIND);
}

/* How many of these tokens are under `tokens` back, with no tag of the reasoning since. */
static int32_t count_recent(const reins_generation *self, const position_list *positions,
                            int32_t tokens) {
    const reasoning_cursor *parts = &self->reasoning;
    int32_t earliest = parts->stretches.count > 0 ? array_last(&parts->stretches)->length : 0;
    earliest = MAX(earliest, generation_length(self) - tokens + 1);
    size_t first = positions->count;
    while (first > 0 && positions->at[first - 1] >= earliest) {
        first--;
    }
    return (int32_t)(positions->count - first);
}

/* The loops that it still steers for. */
static int32_t recent_loops(const reins_generation *self) {
    return count_recent(self, &self->guard.loops, STEERED_TOKENS);
}

static bool is_after_runaway(const reins_generation *self) {
    return count_recent(self, &self->guard.runaways, RUNAWAY_STEERED_TOKENS) > 0;
}

/* An answer that a grammar shapes is data, as code is. */
static bool is_prose(const reins_generation *self) {
    reasoning_mark mark = reasoning_at(&self->reasoning, generation_length(self));
    return mark.section == IN_REASONING ||
           (mark.section == IN_ANSWER && !grammar_cursor_holds_answer(&self->grammar));
}

static bool steer_words(reins_generation *self, int32_t loops, adjustment_list *out) {
    word_cursor *text = &self->words;
    const word_mark *mark = array_last(&text->marks);
    int32_t passage = mark->passage;
    if (!is_prose(self) || word_reader_in_code(&mark->reader)) {
        return true;
    }
    bool steered =
        word_cursor_suppose_end(text, (token_place){(int32_t)text->marks.count - 1, 0}) &&
        (word_cursor_count(text) == passage ||
         loop_penalties(text, steering_strength(self->config.loops.penalty, loops),
                        &self->guard.penalised, out));
    word_cursor_rewind(text, generation_length(self));
    return steered;
}

static bool adjust(reins_generation *self, in_force *now) {
    loop_guard *guard = &self->guard;
    int32_t length = generation_length(self);
    if (!now->has_penalties || now->forced != REINS_NO_TOKEN) {
        return true;
    }
    if (has_directive(self, length, 1 << DIRECT_RUNAWAY) || is_after_runaway(self)) {
        return runaway_penalties(&guard->runaway, self->vocab, &guard->penalised,
                                 &now->adjustments);
    }
    int32_t loops = recent_loops(self) + loop_guard_is_at_loop(self);
    return loops == 0 || (word_cursor_follow(&self->words, length) &&
                          steer_words(self, loops, &now->adjustments));
}

/* ---- Judging ---- */

/* The first word from `index` on that is free, and has not been blamed after its prefix. */
static int32_t word_to_blame(const reins_generation *self, int32_t index) {
    const word_cursor *text = &self->words;
    for (; index < word_cursor_count(text); index++) {
        int32_t token = text->words.at[index].read.first_letter;
        if (word_cursor_is_free(text, index) &&
            !ban_record_has(&self->record, self->prefixes.at[token], self->tokens.at[token])) {
            return index;
        }
    }
    return NO_POSITION;
}

/* Of the loop's words that can still be taken back, the first. One that starts a sentence is
 * better, since that leaves the sentence before it whole. */
static int32_t word_to_go_back_to(const reins_generation *self, int32_t first) {
    const word_cursor *text = &self->words;
    int32_t count = word_cursor_count(text);
    while (first < count && text->words.at[first].read.start < generation_earliest_rewind(self)) {
        first++;
    }
    int32_t sentence = first;
    while (sentence < count && !word_has(text, sentence, WORD_STARTS_SENTENCE)) {
        sentence++;
    }
    bool is_early = 2 * (sentence - first) < count - first;
    return is_early && word_to_blame(self, sentence) != NO_POSITION ? sentence : first;
}

static void object(reins_generation *self, directive_kind kind, int32_t from, int32_t first,
                   int32_t blamed, verdict *out) {
    if (verdict_object(out, LOOP, from, first, generation_length(self) - 1)) {
        self->guard.planned =
            (directive){.prefix = self->prefixes.at[from], .position = from, .kind = kind};
        self->guard.blamed = blamed;
    }
}

static bool judge_words(reins_generation *self, verdict *out) {
    const word_cursor *text = &self->words;
    int32_t last = generation_length(self) - 1;
    int32_t start = NO_POSITION;
    bool has_new_word = word_cursor_count(text) > word_cursor_count_at(text, last);
    if (has_new_word && is_prose(self) && !loop_find(&self->guard.finder, &start)) {
        return false;
    }
    int32_t first = start == NO_POSITION ? NO_MATCH : text->words.at[start].read.start;
    /* What a rule has written would only be written again. */
    const writing_log *written = &self->ruled.writings;
    if (first == NO_MATCH ||
        (written->count > 0 && writing_end_token(array_last(written)) > first)) {
        return true;
    }
    int32_t back_to = word_to_go_back_to(self, start);
    int32_t blamed = word_to_blame(self, back_to);
    if (blamed != NO_POSITION) {
        object(self, DIRECT_LOOP, text->words.at[back_to].read.start, first,
               text->words.at[blamed].read.first_letter, out);
    } else if (recent_loops(self) == 0 && !has_directive(self, last, EITHER_KIND)) {
        object(self, DIRECT_LOOP, last, first, NO_MATCH, out);
    }
    return true;
}

static bool judge(reins_generation *self, verdict *out) {
    const loop_guard *guard = &self->guard;
    int32_t last = generation_length(self) - 1;
    token_list prompt = {self->repeats.past.tokens.at, (size_t)self->repeats.prompt_length, 0};
    prompt.count = self->prefill.is_reply ? self->prefill.before.count : prompt.count;
    bool is_broken = is_after_runaway(self) || has_directive(self, last, 1 << DIRECT_RUNAWAY);
    bool is_steered = recent_loops(self) > 0 && is_prose(self) &&
                      !word_reader_in_code(&array_last(&self->words.marks)->reader);
    int32_t tokens = is_steered ? STEERED_RUNAWAY_TOKENS : RUNAWAY_TOKENS;
    int32_t period = is_broken ? 0 : runaway_period(&guard->runaway, tokens, &prompt);
    if (period > 0) {
        object(self, DIRECT_RUNAWAY, last, last + 1 - period, NO_MATCH, out);
    }
    return judge_words(self, out);
}

bool loop_guard_record(reins_generation *self) {
    const loop_guard *guard = &self->guard;
    int32_t blamed = guard->blamed;
    return (has_directive(self, guard->planned.position, 1U << guard->planned.kind) ||
            ban_record_direct(&self->record, guard->planned, NULL)) &&
           (blamed == NO_MATCH ||
            ban_record_add(&self->record,
                           (rejection){self->prefixes.at[blamed], blamed, self->tokens.at[blamed],
                                       -LOOP_BLAME_PENALTY, BY_LOOP, false}));
}

static int32_t hold_from(const reins_generation *self) {
    const word_cursor *text = &self->words;
    int32_t length = generation_length(self);
    if (self->config.rewind_limit == 0 || !is_prose(self)) {
        return length;
    }
    return word_cursor_hold_from(text, loop_open_word(&self->guard.finder));
}

static bool may_rewind(const reins_generation *self) {
    (void)self;
    return true;
}

const control loop_guard_control = {
    .name = "loop guard",
    .init = init,
    .free = free_state,
    .applies = applies,
    .push = push,
    .rewind = rewind_to,
    .adjust = adjust,
    .judge = judge,
    .hold_from = hold_from,
    .may_rewind = may_rewind,
};
