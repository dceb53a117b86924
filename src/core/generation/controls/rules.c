/* Follows the reply for the rules, and holds back the text on which one of them is undecided. */
#include "core/generation/state.h"
#include "core/rule/conditions.h"

/* Longer undecided matches are held without asking whether their rule holds anywhere in them. */
enum { ASKED_BYTES_MAX = 64 };

static bool applies(const reins_generation *self) {
    return self->rules->rule_set.rules.count > 0;
}

static bool init(reins_generation *self, const token_list *prompt) {
    (void)prompt;
    rules_state *state = &self->ruled;
    state->text = (rule_cursor){.set = &self->rules->rule_set,
                                .source = &self->reasoning,
                                .loops = &self->guard.loops,
                                .first_generated = generation_start(self),
                                .max_tokens = self->config.max_tokens};
    return !applies(self) || (rule_cursor_init(&state->text, &self->work, &self->fault) &&
                              (state->text.set->spellings.count == 0 ||
                               adjustment_index_ready(&state->favored, self->vocab->count)));
}

static void free_state(reins_generation *self) {
    rules_state *state = &self->ruled;
    rule_cursor_free(&state->text);
    array_free(&state->writings);
    array_free(&state->in_force);
    array_free(&state->supposed);
    array_free(&state->objecting);
    array_free(&state->planned_tokens);
    array_free(&state->planned_text);
    array_free(&state->matches);
    free(state->favored.places);
}

/* A rewind leaves the text before a token that is only partly known to be no tag. */
static bool catch_up(reins_generation *self) {
    return rule_cursor_read(&self->ruled.text,
                            reasoning_decided(&self->reasoning, generation_length(self)));
}

static bool push(reins_generation *self) {
    int32_t last = generation_length(self) - 1;
    return (last < generation_start(self) ||
            writing_log_push(&self->ruled.writings, &self->record, last, self->prefixes.at[last],
                             self->tokens.at[last])) &&
           catch_up(self);
}

static void rewind_to(reins_generation *self, int32_t length) {
    rule_cursor_rewind(&self->ruled.text, reasoning_decided(&self->reasoning, length).token);
    writing_log_rewind(&self->ruled.writings, length);
}

static void settle(reins_generation *self, int32_t length) {
    rule_cursor_settle(&self->ruled.text, reasoning_decided(&self->reasoning, length).token);
}

static bool adjust(reins_generation *self, in_force *now) {
    rules_state *state = &self->ruled;
    state->in_force.count = state->supposed.count = 0;
    if (now->forced != REINS_NO_TOKEN) {
        return true;
    }
    now->written = writing_log_next(&state->writings, &self->record, generation_length(self),
                                    generation_prefix(self), &now->written_by);
    if (!catch_up(self)) {
        return false;
    }
    /* The cursor logs a loop with the token that follows it, and that has yet to be drawn. */
    rule_cursor *text = &state->text;
    size_t loops = text->logs[EVENT_LOOP].count;
    bool steered = (!loop_guard_is_at_loop(self) ||
                    event_add((event_sink){text->logs, 0}, EVENT_LOOP, text->text.count)) &&
                   rules_steer(self, now);
    text->logs[EVENT_LOOP].count = loops;
    return steered;
}

/* ---- Judging ---- */

int32_t rules_last_judged(const reins_generation *self) {
    return reasoning_decided(&self->reasoning, MAX(generation_length(self) - 1, 0)).token;
}

static bool pass_on(reins_generation *self, const rule_objection *own, verdict *out) {
    if (own->kind == NO_OBJECTION ||
        !verdict_object(out, own->kind, own->from, own->from, own->last)) {
        return true;
    }
    out->rule = own->rule;
    out->is_final = verdict_directs(out); /* the token goes, and what comes for it is judged anew */
    self->match.count = 0;
    return buffer_append(&self->match, self->ruled.text.text.at + own->start,
                         own->end - own->start);
}

/* Of several objections, the one that comes first in the text counts. */
static bool judge(reins_generation *self, verdict *out) {
    rule_objection own = {0};
    self->ruled.objecting.count = 0;
    if (!rules_judge_owed_space(self, &own) ||
        (own.kind == NO_OBJECTION &&
         (!rules_judge_timed(self, &own) || !rules_judge_matches(self, &own)))) {
        return false;
    }
    bool stands = own.kind == NO_OBJECTION && out->objection == NO_OBJECTION;
    return (!stands || rules_judge_guesses(self, &own)) && pass_on(self, &own, out);
}

static size_t offset_of(const rule_cursor *text, token_place place) {
    size_t offset = rule_cursor_size_at(text, place.token);
    while (place.offset > 0 && offset < text->text.count &&
           place_is_before(text->places.at[offset], place)) {
        offset++;
    }
    return offset;
}

static bool judge_end(reins_generation *self, verdict *out) {
    rule_objection own = {0};
    return catch_up(self) &&
           rules_judge_ending(self, offset_of(&self->ruled.text, out->cut), &own) &&
           pass_on(self, &own, out);
}

static bool could_end(reins_generation *self, int32_t length, bool *could) {
    rule_objection own = {0};
    bool judged = rules_judge_ending(self, rule_cursor_size_at(&self->ruled.text, length), &own);
    *could &= own.kind == NO_OBJECTION;
    return judged;
}

/* ---- Holding back ---- */

/* Whether the rule holds somewhere from `offset` on, or may turn out to. */
static bool may_hold_from(const rule_cursor *text, const rule *of, size_t offset) {
    bool may = text->text.count - offset > ASKED_BYTES_MAX ||
               rule_cursor_decided(text, of) < text->text.count;
    for (; !may && offset < text->text.count; utf8_next(text->text.at, &offset)) {
        may = rule_holds(text, of, offset);
    }
    return may;
}

/* A /pattern/ may stay undecided for ever, so it holds no more than a banned one does. */
static int32_t token_held(const reins_generation *self, size_t offset, bool is_for_regex) {
    int32_t length = generation_length(self);
    if (offset >= self->ruled.text.text.count) {
        return length;
    }
    int32_t token = self->ruled.text.places.at[offset].token;
    return is_for_regex ? MAX(token, length - self->config.pattern_hold) : token;
}

static int32_t held_by_action(const reins_generation *self, const rule_action *each,
                              size_t content_end) {
    const rule_cursor *text = &self->ruled.text;
    const rule *owner = &text->set->rules.at[each->rule];
    int32_t length = generation_length(self);
    if (each->kind == ACTION_END || each->kind == ACTION_REPLACE_END) {
        /* Both take back the white space before them. */
        bool holds = content_end < text->text.count &&
                     (each->kind == ACTION_END || rule_holds(text, owner, text->text.count));
        return holds ? token_held(self, content_end, false) : length;
    }
    size_t string = rule_cursor_open_string(text, each->matcher);
    size_t regex = rule_cursor_open_regex(text, each->matcher);
    size_t first = MIN(string, regex);
    if (first == text->text.count || !may_hold_from(text, owner, first)) {
        return length;
    }
    int32_t for_string = token_held(self, string, false);
    int32_t for_regex = token_held(self, regex, true);
    return MIN(for_string, for_regex);
}

static int32_t hold_from(const reins_generation *self) {
    const rule_cursor *text = &self->ruled.text;
    const rule_set *set = text->set;
    uint32_t section = 1U << array_last(&text->segments)->section;
    size_t content_end = array_last(&text->marks)->prose.content_end;
    int32_t held = generation_length(self);
    for (size_t i = 0; self->config.rewind_limit > 0 && i < set->actions.count; i++) {
        const rule_action *each = &set->actions.at[i];
        if (each->kind >= ACTION_BAN && each->kind != ACTION_WRITE &&
            (set->rules.at[each->rule].sections & section)) {
            int32_t token = held_by_action(self, each, content_end);
            held = MIN(held, token);
        }
    }
    for (size_t i = 0; self->config.rewind_limit > 0 && i < set->timed.count; i++) {
        const rule *each = &set->rules.at[set->timed.at[i]];
        size_t decided = rule_cursor_decided_at(text, rule_cursor_last_mark(text), i);
        int32_t token = token_held(self, decided, each->has_regex);
        held = each->sections & section ? MIN(held, token) : held;
    }
    return held;
}

static bool may_rewind(const reins_generation *self) {
    return (self->rules->rule_set.action_kinds & ~(uint32_t)STEERING_ACTIONS) != 0;
}

const control rules_control = {
    .name = "rules",
    .init = init,
    .free = free_state,
    .applies = applies,
    .push = push,
    .rewind = rewind_to,
    .settle = settle,
    .adjust = adjust,
    .judge = judge,
    .judge_end = judge_end,
    .could_end = could_end,
    .hold_from = hold_from,
    .may_rewind = may_rewind,
};
