#include "reference_rules.h"

enum { WRITES = 1 << DIRECT_WRITE | 1 << DIRECT_SPACE };

const order *reference_order(const spelling *of, const record_view *record, int length,
                             unsigned kinds) {
    for (size_t i = record->orders->count; i-- > 0;) {
        const order *each = &record->orders->at[i];
        if (each->position == length && (kinds >> each->kind & 1) &&
            !memcmp(each->before, of->tokens, (size_t)length * sizeof *of->tokens)) {
            return each;
        }
    }
    return NULL;
}

/* How many of its tokens came, before another directive took over. */
static int count_written(const spelling *of, const record_view *record, const order *by) {
    int count = 0;
    while (count < by->count && by->position + count < of->length &&
           of->tokens[by->position + count] == by->tokens[count] &&
           (count == 0 || !reference_order(of, record, by->position + count, WRITES))) {
        count++;
    }
    return count;
}

written_text reference_written(const reply *text, const record_view *record, int offset) {
    for (int position = text->of->length; position-- > 0;) {
        const order *by = reference_order(text->of, record, position, WRITES);
        if (by && by->offset <= offset) {
            int count = count_written(text->of, record, by);
            bool owes_space = by->owes_space && count == by->count;
            int end = reply_size_at(text, position + count) + owes_space;
            return (written_text){by, position + count, MAX(end, by->offset), owes_space};
        }
    }
    return (written_text){0};
}

reins_token reference_next_written(const spelling *of, const record_view *record) {
    for (int position = of->length; position >= 0; position--) {
        const order *by = reference_order(of, record, position, WRITES);
        if (by) {
            int count = count_written(of, record, by);
            return position + count == of->length && count < by->count ? by->tokens[count]
                                                                       : REINS_NO_TOKEN;
        }
    }
    return REINS_NO_TOKEN;
}

static void add_once(adjustment_list *biases, size_t first, reins_token token,
                     const rule_action *favor) {
    for (size_t i = first; i < biases->count; i++) {
        if (biases->at[i].token == token) {
            return;
        }
    }
    must(array_push(biases, (adjustment){token, (float)favor->amount, BY_RULE, favor->rule}));
}

static void add_favor(const reply_events *known, const rule_action *favor, bool holds,
                      adjustment_list *biases) {
    const reply *text = known->of;
    const spelling *of = text->of;
    const rule *owner = &text->set->rules.at[favor->rule];
    size_t first = biases->count;
    for (uint32_t i = favor->spellings.first; i < favor->spellings.end; i++) {
        const reins_token *wanted = text->set->tokens.at + text->set->spellings.at[i].first;
        int spelled =
            MIN((int)span_size(text->set->spellings.at[i]) - 1, of->length - of->in->reply_start);
        while (spelled > 0 && memcmp(wanted, of->tokens + of->length - spelled,
                                     (size_t)spelled * sizeof *wanted) != 0) {
            spelled--;
        }
        if (spelled > 0 &&
            (holds || (!owner->has_when &&
                       reference_holds(known, owner, reply_size_at(text, of->length - spelled))))) {
            add_once(biases, first, wanted[spelled], favor);
        }
    }
    bool may_start = holds && (favor->amount < 0 || biases->count == first);
    for (uint32_t i = favor->spellings.first; may_start && i < favor->spellings.end; i++) {
        add_once(biases, first, text->set->tokens.at[text->set->spellings.at[i].first], favor);
    }
}

static bool has_confidence(const rule_set *set, const rule *of, softmax model) {
    bool all = true;
    for (uint32_t i = of->conditions.first; i < of->conditions.end; i++) {
        const condition *each = &set->conditions.at[i];
        double value = each->kind == COND_TOP ? 1 / model.total : model.entropy;
        all &=
            each->kind < COND_ENTROPY ||
            (model.total > 0 && (each->is_negated ? value < each->amount : value > each->amount));
    }
    return all;
}

static text_future future_of_draw(const spelling *of, const record_view *record) {
    return reference_order(of, record, of->length, 1 << DIRECT_REDRAW) ? TEXT_GOES_ON
                                                                       : TEXT_AS_LIKELY;
}

/* A loop that was taken back to here counts already. */
static void events_for_draw(const reply *text, const record_view *record, text_future future,
                            reply_events *out) {
    reference_events(text, text->size, future, out);
    must(!reference_is_at_loop(text->of, record, text->of->length) ||
         event_add((event_sink){out->logs, 0}, EVENT_LOOP, (size_t)text->size));
}

void reference_steer(const spelling *of, const record_view *record, softmax model,
                     setting_changes *changes, adjustment_list *biases) {
    reply text;
    reply_events known;
    reference_reply(of, record, &text);
    events_for_draw(&text, record, future_of_draw(of, record), &known);
    for (size_t i = 0; i < text.set->actions.count; i++) {
        const rule_action *each = &text.set->actions.at[i];
        const rule *owner = &text.set->rules.at[each->rule];
        bool holds = each->kind <= ACTION_FAVOR && reference_holds(&known, owner, text.size) &&
                     has_confidence(text.set, owner, model);
        if (each->kind == ACTION_FAVOR) {
            add_favor(&known, each, holds, biases);
        } else if (holds && each->kind == ACTION_SET) {
            changes->base[each->setting] = each->amount;
        } else if (holds) {
            changes->deltas[each->setting] += each->amount;
        }
    }
    reply_events_free(&known);
}

bool reference_guessed_wrong(const reply *text, const record_view *record) {
    const spelling *of = text->of;
    if (!(text->set->action_kinds & STEERING_ACTIONS) ||
        reference_written(text, record, INT32_MAX).end_token == of->length) {
        return false;
    }
    spelling then;
    reply drawn;
    reference_spell(of->in, &(token_list){(reins_token *)of->tokens, (size_t)of->length - 1, 0},
                    &then);
    reference_reply(&then, record, &drawn);
    reply_events known[3];
    events_for_draw(&drawn, record, TEXT_GOES_ON, &known[0]);
    events_for_draw(&drawn, record, future_of_draw(&then, record), &known[1]);
    reference_events(text, text->size, TEXT_AS_LIKELY, &known[2]);
    bool was_wrong = false;
    for (size_t i = 0;
         then.after[then.length].forced == REINS_NO_TOKEN && i < text->set->rules.count; i++) {
        const rule *each = &text->set->rules.at[i];
        bool guess = reference_holds(&known[1], each, drawn.size);
        was_wrong |= (each->action_kinds & STEERING_ACTIONS) &&
                     guess != reference_holds(&known[0], each, drawn.size) &&
                     guess != reference_holds(&known[2], each, drawn.size);
    }
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        reply_events_free(&known[i]);
    }
    return was_wrong;
}
