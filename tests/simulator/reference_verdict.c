#include "reference_verdict.h"

#include "core/repetition/seqrep.h"
#include "reference_grammar.h"
#include "reference_rules.h"
#include "reference_words.h"
#include "support/reference_repetition.h"

token_list reference_history(const spelling *of) {
    const token_list *prompt = &of->in->prompt;
    token_list all = {0};
    must(token_list_append(&all, prompt->at, prompt->count - (size_t)of->in->start) &&
         token_list_append(&all, of->tokens, (size_t)of->length));
    return all;
}

static void object(ruling *out, ruling raised) {
    if (raised.objection != STANDS &&
        (out->objection == STANDS || out->gives_way || raised.from < out->from)) {
        out->gives_way = raised.gives_way;
        out->wanted = raised.wanted;
        out->objection = raised.objection;
        out->from = raised.from;
        out->last = raised.last;
    }
}

static token_place decided(const spelling *of) {
    return reference_place(of, of->after[of->length].size - of->after[of->length].pending);
}

static ban_question question_about(const spelling *of, text_kind section) {
    const standing *then = &of->after[of->in->start];
    int known = MIN(reference_place(of, then->size - then->pending).token, of->in->start);
    view text;
    reference_section(of, section, (token_place){known, 0}, false, &text);
    return (ban_question){
        .start = of->in->start, .newest = of->length - 1, .prefill_size = text.size};
}

typedef enum { AS_IT_STANDS, AS_IT_GOES_ON, IF_IT_ENDED, AT_ITS_END } occasion;

static ruling judge_bans(const spelling *of, const record_view *record, token_place cut,
                         occasion when) {
    const world *in = of->in;
    int held = options_int(in->options, OPT_banbuffer_size);
    int pressed = record->rewinds_left > 0 ? MAX(record->released, of->length - held) : INT32_MAX;
    ruling out = {0};
    for (text_kind section = IN_ANSWER; section <= in->has_tags; section++) {
        if (!in->bans_apply[section]) {
            continue;
        }
        view text;
        reference_section(of, section, cut, when == AT_ITS_END, &text);
        ban_question asked = question_about(of, section);
        asked.ends =
            when >= IF_IT_ENDED || (when == AS_IT_GOES_ON && !reference_is_writing(of, section));
        asked.pressed_before = when == AS_IT_GOES_ON ? pressed : 0;
        asked.pardoned = record->pardoned;
        ban_answer found = reference_bans(in, &text, asked);
        if (found.from != NO_BAN) {
            object(&out, (ruling){.objection = IS_BANNED, .from = found.from, .last = found.last});
        }
    }
    return out;
}

static void judge_repeat(const spelling *of, const record_view *record, ruling *out) {
    const world *in = of->in;
    token_list all = reference_history(of);
    int start = reference_long_repeat(&(repetition_input){in->vocab, in->options, NULL, &all});
    ruling raised = {.objection = IS_REPEAT, .from = NO_START, .last = of->length - 1};
    int before = (int)in->prompt.count - in->start;
    int held = before + record->released;
    for (int at = MAX(start, held); raised.from == NO_START && (size_t)at < all.count; at++) {
        raised.from =
            continues_word(in->vocab, all.at[at - 1], all.at[at]) ? NO_START : at - before;
    }
    if (start >= 0 && !reference_is_calling(of, of->length)) {
        object(out, raised);
    }
    array_free(&all);
}

static void judge_markup(const spelling *of, const record_view *record, ruling *out) {
    const world *in = of->in;
    int last = of->length - 1;
    int tag = reference_misplaced_tag(of);
    while (tag >= 0 && tag < last && vocab_is(in->vocab, of->tokens[tag], REINS_PIECE_SPECIAL)) {
        tag++;
    }
    tag = tag >= 0 ? tag : reference_refused_call(of);
    if (tag >= 0) {
        object(out, (ruling){.objection = IS_MISPLACED, .from = tag < last ? tag : NO_START});
    }
    int blamed = reference_invalid_value(of, record->noise);
    if (blamed != NO_FAULT) {
        blamed = MAX(blamed, record->released);
        object(out, (ruling){.objection = IS_INVALID, .from = blamed < last ? blamed : NO_START});
    }
}

ruling reference_verdict(const spelling *of, const record_view *record) {
    const world *in = of->in;
    int last = of->length - 1;
    ruling out = {0};
    int start;
    int end;
    if (reference_stop(of, &start, &end)) {
        out = judge_bans(of, record, place_min(reference_place(of, end - 1), decided(of)),
                         AS_IT_STANDS);
        out.finish = REINS_FINISH_STOP;
        out.cut = reference_place(of, start);
        out.cut = out.cut.token < record->released ? (token_place){record->released, 0} : out.cut;
    } else {
        if (!of->after[of->length].was_forced) {
            out = judge_bans(of, record, decided(of), AS_IT_GOES_ON);
            if (in->has_words) {
                object(&out, reference_reuse(of, record, NULL));
                object(&out, reference_loop(of, record));
            }
            if (in->has_rules) {
                object(&out, reference_rules_verdict(of, record, out.objection == STANDS));
            }
            if (out.objection == IS_DIRECTED && out.wanted.kind != DIRECT_LOOP) {
                return out;
            }
            judge_repeat(of, record, &out);
        }
        judge_markup(of, record, &out);
        bool full = of->length - in->start == options_int(in->options, OPT_max_tokens);
        out.finish = vocab_is(in->vocab, of->tokens[last], REINS_PIECE_END) ? REINS_FINISH_STOP
                     : full                                                 ? REINS_FINISH_LENGTH
                                                                            : REINS_RUNNING;
        out.cut = (token_place){of->length, 0};
    }
    if (out.objection == STANDS && out.finish != REINS_RUNNING) {
        object(&out, judge_bans(of, record, out.cut, AT_ITS_END));
        object(&out, in->has_words ? reference_reuse(of, record, &out.cut) : (ruling){0});
        object(&out, reference_rules_ending(of, record, out.cut));
    }
    return out;
}

ruling reference_last_rewind(const spelling *of, const record_view *record, ruling judged) {
    world only_patterns = *of->in;
    only_patterns.ban_count = 0;
    spelling seen = *of;
    seen.in = &only_patterns;
    record_view held = *record;
    memset(held.pardoned, true, (size_t)record->released);
    for (;;) {
        token_place cut = place_min((token_place){judged.from, 0}, decided(of));
        ruling earlier = judge_bans(&seen, &held, cut, IF_IT_ENDED);
        if (earlier.objection == STANDS) {
            return judged;
        }
        judged = earlier;
    }
}

static int safe_from_bans(const spelling *of, text_kind section) {
    const world *in = of->in;
    view text;
    reference_section(of, section, decided(of), false, &text);
    int safe = text.missing > 0 ? text.pending_token : decided(of).token;
    if (in->can_rewind && in->bans_apply[section]) {
        ban_answer found = reference_bans(in, &text, question_about(of, section));
        int oldest = of->length - options_int(in->options, OPT_banbuffer_size);
        safe = found.open_string == NO_BAN ? safe : MIN(safe, found.open_string);
        safe = found.open_pattern == NO_BAN ? safe : MIN(safe, MAX(found.open_pattern, oldest));
    }
    return safe;
}

int reference_safe(const spelling *of, const record_view *record) {
    const world *in = of->in;
    const standing *now = &of->after[of->length];
    int safe = reference_safe_from_stops(of);
    if (now->section != IN_CALL && reference_is_writing(of, now->section)) {
        int bans = safe_from_bans(of, now->section);
        safe = MIN(safe, bans);
    }
    if (in->can_rewind && !now->was_forced && now->section != IN_CALL) {
        int hold = options_int(in->options, OPT_seqrep_rewind_length) *
                   options_int(in->options, OPT_seqrep_merge);
        safe = MIN(safe, of->length - hold);
    }
    if (in->can_rewind && in->rewind_limit > 0) {
        safe = MIN(safe, reference_held_by_checks(of));
    }
    if (in->can_rewind && in->has_rules) {
        int rules = reference_held_by_rules(of, record);
        safe = MIN(safe, rules);
    }
    if (in->can_rewind && in->has_words) {
        int words = reference_held_by_words(of, record);
        safe = MIN(safe, words);
    }
    while (safe > record->released &&
           (of->after[safe].pending > 0 ||
            judge_bans(of, record, (token_place){safe, 0}, IF_IT_ENDED).objection != STANDS ||
            reference_rules_ending(of, record, (token_place){safe, 0}).objection != STANDS)) {
        safe--;
    }
    return safe;
}
