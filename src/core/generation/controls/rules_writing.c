/* `write` and `end`, and the directives by which any text is written.
 *
 * The place to write at may lie inside a token. That token is taken back, and its first bytes are
 * spelled again together with the rule's text:
 *
 *     drawn      | He | left | ."␣ | Then |
 *     written    | He | left | ." | ␣Wait | , |        for `at sentence end: write " Wait,"` */
#include "core/generation/state.h"
#include "core/rule/conditions.h"
#include "core/slice.h"

/* ---- Directives ---- */

/* Whether text of this section may start at a token, though its own place was an earlier one. */
static bool can_start_late(const reins_generation *self, int32_t position, uint8_t section) {
    reasoning_mark mark = reasoning_at(&self->reasoning, position);
    return mark.pending == 0 && mark.section == section &&
           self->ruled.text.marks.at[position].decoder.count == 0;
}

static reins_status spell(reins_generation *self, token_place at, directive *wanted,
                          uint8_t section) {
    rules_state *state = &self->ruled;
    const rule_set *set = state->text.set;
    buffer whole = {0};
    if (!buffer_append(&whole, vocab_text(self->vocab, self->tokens.at[at.token]).bytes,
                       at.offset) ||
        !buffer_append(&whole, state->planned_text.at, state->planned_text.count)) {
        array_free(&whole);
        return REINS_ERROR_MEMORY;
    }
    slice text = {whole.at, whole.count};
    wanted->owes_space = !wanted->ends && slice_ends_with(text, " ") &&
                         vocab_find(self->vocab, slice_of(" ")) != REINS_NO_TOKEN;
    text.size -= wanted->owes_space;
    token_list *tokens = &state->planned_tokens;
    tokens->count = 0;
    reins_status status = text.size > 0 ? vocab_spell(self->vocab, text, tokens, NULL) : REINS_OK;
    array_free(&whole);
    if (status != REINS_OK || !wanted->ends) {
        return status;
    }
    bool added = section == IN_REASONING
                     ? token_list_append(tokens, set->tokens.at + set->closing_tag.first,
                                         span_size(set->closing_tag))
                     : array_push(tokens, self->vocab->ends.at[0]);
    return added ? REINS_OK : REINS_ERROR_MEMORY;
}

bool rules_plan(reins_generation *self, write_request asked, bool *is_planned) {
    rules_state *state = &self->ruled;
    directive wanted = asked.wanted;
    uint8_t section = rule_cursor_segment(&state->text, wanted.offset)->section;
    token_place at = rule_cursor_place(&state->text, wanted.offset);
    int32_t earliest = generation_earliest_rewind(self);
    *is_planned = false;
    if (at.token < earliest) {
        if (earliest > asked.latest || !can_start_late(self, earliest, section)) {
            return true;
        }
        at = (token_place){earliest, 0};
    }
    wanted.position = at.token;
    wanted.prefix = self->prefixes.at[at.token];
    if (ban_record_directive(&self->record, at.token, wanted.prefix, 1 << DIRECT_WRITE)) {
        return true;
    }
    reins_status status = spell(self, at, &wanted, section);
    *is_planned = status == REINS_OK;
    wanted.count = (uint32_t)state->planned_tokens.count;
    state->planned = wanted;
    return status != REINS_ERROR_MEMORY;
}

bool rules_record(reins_generation *self) {
    return ban_record_direct(&self->record, self->ruled.planned, self->ruled.planned_tokens.at);
}

bool rules_judge_owed_space(reins_generation *self, rule_objection *out) {
    rules_state *state = &self->ruled;
    int32_t last = generation_length(self) - 1;
    const writing *written = state->writings.count > 0 ? array_last(&state->writings) : NULL;
    if (!written || !writing_owes_space(written) || writing_end_token(written) != last ||
        slice_starts_with(vocab_text(self->vocab, self->tokens.at[last]), " ") ||
        ban_record_directive(&self->record, last, self->prefixes.at[last], 1 << DIRECT_SPACE)) {
        return true;
    }
    directive *space = &state->planned;
    *space = written->wanted;
    space->kind = DIRECT_SPACE;
    space->position = last;
    space->prefix = self->prefixes.at[last];
    space->count = 1;
    space->owes_space = false;
    *out = (rule_objection){
        RULE_WRITES,           space->rule, last, last, rule_cursor_size_at(&state->text, last),
        state->text.text.count};
    state->planned_tokens.count = 0;
    return array_push(&state->planned_tokens, vocab_find(self->vocab, slice_of(" ")));
}

/* ---- `write` and `end` ---- */

/* Written text sets off no more writing. It can be ended, unless it is on its way to an end. */
static bool is_ruled_out(const rules_state *state, const rule *of, size_t offset) {
    const writing *written = writing_log_find(&state->writings, offset);
    if (!written) {
        return false;
    }
    size_t end = writing_end(written, &state->text);
    return rule_has(of, ACTION_END) ? written->wanted.ends && offset <= end
                                    : offset < end + !written->wanted.replaces;
}

/* Whether the model has closed the segment itself, with nothing left for `end` to take away. */
static bool has_ended(const rule_cursor *text, size_t offset) {
    const text_segment *segment = rule_cursor_segment(text, offset);
    if (segment == array_last(&text->segments)) {
        return false;
    }
    size_t closing = segment[1].start - 1;
    size_t content_end = rule_trim(text, closing);
    return offset >= content_end && (segment[1].section != AFTER_THE_END || content_end == closing);
}

static bool is_due(const rules_state *state, const rule *of, size_t offset) {
    return rule_is_due(&state->text, of, offset) && !is_ruled_out(state, of, offset) &&
           (rule_has(of, ACTION_WRITE) || !has_ended(&state->text, offset));
}

/* Lists the rules that are due at the first offset where any is, of those that the last token has
 * decided. */
static bool find_due(reins_generation *self, size_t *first) {
    rules_state *state = &self->ruled;
    const rule_cursor *text = &state->text;
    int32_t judged = rules_last_judged(self);
    for (size_t i = 0; i < text->set->timed.count; i++) {
        int32_t index = text->set->timed.at[i];
        size_t offset = rule_cursor_decided_at(text, judged, i);
        size_t end = rule_cursor_decided_at(text, rule_cursor_last_mark(text), i);
        while (offset < end && offset <= *first &&
               !is_due(state, &text->set->rules.at[index], offset)) {
            utf8_next(text->text.at, &offset);
        }
        if (offset < end && offset <= *first) {
            state->objecting.count *= offset == *first;
            *first = offset;
            if (!array_push(&state->objecting, index)) {
                return false;
            }
        }
    }
    return true;
}

/* Where a ban or a grammar has overruled an end, its last words are not said again. */
static bool has_said_last_words(const rules_state *state, size_t offset) {
    const writing *written = writing_log_find(&state->writings, offset);
    return written && written->wanted.ends &&
           written->wanted.offset >= rule_cursor_segment(&state->text, offset)->start;
}

static bool gather(rules_state *state, directive *wanted) {
    const rule_set *set = state->text.set;
    state->planned_text.count = 0;
    bool fits = array_room(&state->planned_text, 1);
    for (size_t i = 0; fits && i < state->objecting.count; i++) {
        const rule *due = &set->rules.at[state->objecting.at[i]];
        wanted->ends |= rule_has(due, ACTION_END);
        bool is_silent = rule_has(due, ACTION_END) && has_said_last_words(state, wanted->offset);
        for (uint32_t k = due->actions.first; fits && !is_silent && k < due->actions.end; k++) {
            if (set->actions.at[k].kind == ACTION_WRITE) {
                slice text = string_list_get(&set->texts, set->actions.at[k].text);
                fits = buffer_append(&state->planned_text, text.bytes, text.size);
            }
        }
    }
    return fits;
}

bool rules_judge_timed(reins_generation *self, rule_objection *out) {
    rules_state *state = &self->ruled;
    size_t offset = SIZE_MAX;
    if (!find_due(self, &offset)) {
        return false;
    }
    if (state->objecting.count == 0) {
        return true;
    }
    int32_t last = generation_length(self) - 1;
    write_request asked = {{.rule = state->objecting.at[0], .offset = (uint32_t)offset}, last};
    if (!gather(state, &asked.wanted)) {
        return false;
    }
    if (state->planned_text.count == 0) {
        asked.wanted.offset = (uint32_t)rule_trim(&state->text, offset);
    }
    bool is_planned;
    if (!rules_plan(self, asked, &is_planned)) {
        return false;
    }
    state->objecting.count *= is_planned;
    if (is_planned) {
        *out = (rule_objection){RULE_WRITES, asked.wanted.rule,   state->planned.position,
                                last,        asked.wanted.offset, state->text.text.count};
    }
    return true;
}
