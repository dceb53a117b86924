#include "reference_rules.h"

#include "core/rule/characters.h"
#include "core/rule/cursor.h"

#include <utf8proc.h>

typedef struct {
    const spelling *of;
    const record_view *record;
    reply text;
    int judged_size; /* of the text of the whole tokens that were judged before the last */
} judging;

static void start_judging(judging *self, const spelling *of, const record_view *record) {
    self->of = of;
    self->record = record;
    reference_reply(of, record, &self->text);
    int judged = reference_decided_tokens(of, MAX(of->length - 1, 0));
    self->judged_size = reply_size_at(&self->text, judged);
}

/* ---- Directives ---- */

static ruling directed(const spelling *of, order wanted) {
    memcpy(wanted.before, of->tokens, (size_t)wanted.position * sizeof *of->tokens);
    return (ruling){.objection = IS_DIRECTED, .from = wanted.position, .wanted = wanted};
}

/* Stands if the text can't be written. `latest` is the last token that it may start at. */
static ruling write_at(const judging *self, order wanted, const buffer *text, int latest) {
    const spelling *of = self->of;
    const reins_vocab *vocab = of->in->vocab;
    int offset = MIN(wanted.offset, REPLY_MAX - 1);
    uint8_t section = self->text.sections[offset];
    token_place at = self->text.places[offset];
    int earliest = self->record->rewinds_left > 0 ? self->record->released : of->length - 1;
    if (at.token < earliest) {
        if (earliest > latest || of->after[earliest].pending > 0 ||
            of->after[earliest].section != section || self->text.splits_character[earliest]) {
            return (ruling){0};
        }
        at = (token_place){earliest, 0};
    }
    buffer whole = {0};
    must(buffer_append(&whole, of->bytes + of->after[at.token].size, at.offset) &&
         buffer_append(&whole, text_of(text), text->count));
    wanted.owes_space = !wanted.ends && whole.count > 0 && *array_last(&whole) == ' ';
    token_list tokens = {0};
    bool can_spell = vocab_spell(vocab, (slice){whole.at, whole.count - wanted.owes_space}, &tokens,
                                 NULL) == REINS_OK;
    if (wanted.ends) {
        const char *closing =
            section == IN_REASONING ? of->in->tags[IN_REASONING].bytes : "<|end|>";
        must(vocab_spell(vocab, slice_of(closing), &tokens, NULL) == REINS_OK);
    }
    wanted.position = at.token;
    wanted.count = (int)MIN(tokens.count, COUNT_OF(wanted.tokens)); /* no reply has room for more */
    memcpy(wanted.tokens, tokens.at, (size_t)wanted.count * sizeof *tokens.at);
    array_free(&tokens);
    array_free(&whole);
    return can_spell && !reference_order(of, self->record, at.token, 1 << DIRECT_WRITE)
               ? directed(of, wanted)
               : (ruling){0};
}

static ruling judge_space(const judging *self) {
    const spelling *of = self->of;
    int last = of->length - 1;
    written_text written = reference_written(&self->text, self->record, INT32_MAX);
    if (!written.owes_space || written.end_token != last ||
        slice_starts_with(vocab_text(of->in->vocab, of->tokens[last]), " ") ||
        reference_order(of, self->record, last, 1 << DIRECT_SPACE)) {
        return (ruling){0};
    }
    order space = *written.by;
    space.kind = DIRECT_SPACE;
    space.position = last;
    space.tokens[0] = vocab_find(of->in->vocab, slice_of(" "));
    space.count = 1;
    space.owes_space = false;
    return directed(of, space);
}

/* ---- `write` and `end` ---- */

static bool has_ended(const reply *text, int offset) {
    int closing = offset;
    while (closing < text->size && !reply_closes_at(text, closing)) {
        closing++;
    }
    return closing < text->size && reference_trim(text, closing) <= offset &&
           (text->sections[closing + 1] != AFTER_THE_END ||
            reference_trim(text, closing) == closing);
}

static bool is_due(const judging *self, const reply_events *known, const rule *of, int offset) {
    written_text written = reference_written(&self->text, self->record, offset);
    bool is_in_writing =
        written.by && (rule_has(of, ACTION_END) ? written.by->ends && offset <= written.end
                       : written.by->replaces   ? offset < written.end
                                                : offset <= written.end);
    return !is_in_writing && reference_is_due(known, of, offset) &&
           (rule_has(of, ACTION_WRITE) || !has_ended(&self->text, offset));
}

static void add_writes(const judging *self, const rule *of, int offset, buffer *out) {
    const rule_set *set = self->text.set;
    written_text written = reference_written(&self->text, self->record, offset);
    if (rule_has(of, ACTION_END) && written.by && written.by->ends &&
        written.by->offset >= self->text.starts[offset]) {
        return;
    }
    for (uint32_t i = of->actions.first; i < of->actions.end; i++) {
        if (set->actions.at[i].kind == ACTION_WRITE) {
            append(out, "%s", string_list_get(&set->texts, set->actions.at[i].text).bytes);
        }
    }
}

static ruling judge_timed(const judging *self) {
    const rule_set *set = self->text.set;
    if (set->timed.count == 0) {
        return (ruling){0};
    }
    reply_events before;
    reply_events now;
    reference_events(&self->text, self->text.size, TEXT_GOES_ON, &now);
    reference_events(&self->text, self->judged_size, TEXT_GOES_ON, &before);
    order wanted = {.rule = NO_RULE};
    buffer text = {0};
    for (int offset = 0; wanted.rule == NO_RULE && offset < self->text.size; offset++) {
        for (size_t i = 0; starts_character(&self->text, offset) && i < set->timed.count; i++) {
            const rule *each = &set->rules.at[set->timed.at[i]];
            if (offset >= reference_decided(&before, each) &&
                offset < reference_decided(&now, each) && is_due(self, &now, each, offset)) {
                wanted.rule = wanted.rule == NO_RULE ? set->timed.at[i] : wanted.rule;
                wanted.ends |= rule_has(each, ACTION_END);
                wanted.offset = offset;
                add_writes(self, each, offset, &text);
            }
        }
    }
    wanted.offset = text.count == 0 ? reference_trim(&self->text, wanted.offset) : wanted.offset;
    ruling out =
        wanted.rule == NO_RULE ? (ruling){0} : write_at(self, wanted, &text, self->of->length - 1);
    array_free(&text);
    reply_events_free(&before);
    reply_events_free(&now);
    return out;
}

/* ---- `ban` and `replace` ---- */

static bool is_among(reply_match match, const reply_matches *list) {
    for (int i = 0; i < list->count; i++) {
        if (!memcmp(&list->at[i], &match, sizeof match)) {
            return true;
        }
    }
    return false;
}

static void list_matches(const reply *text, int size, pattern_ending ending, reply_matches *out) {
    out->count = 0;
    for (int i = 0; i < (int)text->set->actions.count; i++) {
        const rule_action *each = &text->set->actions.at[i];
        if (each->matcher >= 0) {
            reference_matches(text, each->matcher, size, ending, out);
        }
        for (int at = 0; each->kind == ACTION_REPLACE_END && at < size; at++) {
            if (reply_closes_at(text, at) &&
                (text->sections[at] == IN_REASONING || text->sections[at + 1] == AFTER_THE_END)) {
                out->at[out->count++] = (reply_match){at, at, i, NO_PATTERN};
            }
        }
    }
}

static int token_at(const judging *self, int offset) {
    return self->text.places[MIN(offset, REPLY_MAX - 1)].token;
}

static int blame(const judging *self, reply_match match) {
    int first = token_at(self, match.start);
    int last = token_at(self, MAX(match.end - 1, match.start));
    return first < self->of->in->start && last < self->of->length - 1 ? last : first;
}

static bool counts(const judging *self, reply_match match) {
    const reply *text = &self->text;
    const rule_action *owner = &text->set->actions.at[match.action];
    int typed = reply_size_at(text, self->of->in->start);
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(self->of->in->groups);
    bool is_users =
        match.start < typed &&
        (match.end <= typed || (match.regex != NO_PATTERN &&
                                reference_regex(text, match.regex, match.start, typed, 0) >= 0 &&
                                text->starts[typed] + (int)found[0] == match.start));
    written_text written = reference_written(text, self->record, match.start);
    bool is_spared = owner->kind == ACTION_BAN ? self->record->pardoned[blame(self, match)]
                     : match.end > match.start ? written.by && match.end <= written.end
                                               : token_at(self, match.start) < written.end_token;
    reply_events likely;
    reference_events(text, text->size, TEXT_AS_LIKELY, &likely);
    bool holds = reference_holds(&likely, &text->set->rules.at[owner->rule], match.start);
    reply_events_free(&likely);
    return holds && !is_users && !is_spared;
}

/* Of the matches in `size` bytes that are not there in `known_size`, and end by `limit`. */
static void find_first(const judging *self, int known_size, int size, pattern_ending ending,
                       int limit, reply_match *first) {
    reply_matches old;
    reply_matches all;
    list_matches(&self->text, known_size, NONE_ENDS, &old);
    list_matches(&self->text, size, ending, &all);
    for (int i = 0; i < all.count; i++) {
        reply_match each = all.at[i];
        bool is_wanted = limit == INT32_MAX || (each.end <= limit && each.end > each.start);
        bool is_earlier = each.start != first->start ? each.start < first->start
                          : each.end != first->end   ? each.end > first->end
                                                     : each.action < first->action;
        *first =
            is_wanted && is_earlier && !is_among(each, &old) && counts(self, each) ? each : *first;
    }
}

static ruling ban(const judging *self, reply_match match) {
    bool is_ban = self->text.set->actions.at[match.action].kind == ACTION_BAN;
    ruling out = {.objection = is_ban ? IS_BANNED : IS_NOT_REPLACED,
                  .from = blame(self, match),
                  .last = token_at(self, MAX(match.end - 1, match.start))};
    written_text written = reference_written(&self->text, self->record, match.start);
    out.from = is_ban ? out.from : MAX(out.from, MIN(written.end_token, self->of->length - 1));
    return out;
}

static void add_replacement(const reply *text, reply_match match, buffer *out) {
    const rule_set *set = text->set;
    const rule_action *owner = &set->actions.at[match.action];
    slice with = string_list_get(&set->texts, owner->text);
    if (slice_starts_with(with, "$2")) { /* the world's one pattern with groups, (a+)(b)? */
        bool has_b = text->text[match.end - 1] == 'b';
        append(out, "%s.%.*s", has_b ? "b" : "", match.end - match.start - has_b,
               text->text + match.start);
        return;
    }
    int32_t first = character_at((slice){text->text, (size_t)text->size}, (size_t)match.start);
    size_t skipped = 0;
    if (match.regex == NO_PATTERN && match.end > match.start && with.size > 0 && is_upper(first) &&
        first !=
            character_at(
                string_list_get(&set->texts, set->matchers.at[owner->matcher].strings.first), 0)) {
        char capital[UTF8_MAX];
        must(buffer_append(
            out, capital, utf8_encode(utf8proc_toupper(utf8_next(with.bytes, &skipped)), capital)));
    }
    append(out, "%s", with.bytes + skipped);
}

static ruling object_to(const judging *self, reply_match match) {
    const reply *text = &self->text;
    const rule_action *owner = &text->set->actions.at[match.action];
    int content_end = reference_trim(text, match.start);
    order wanted = {.rule = owner->rule,
                    .offset = match.end > match.start ? match.start : content_end,
                    .replaces = true};
    written_text written = reference_written(text, self->record, MAX(match.end - 1, match.start));
    bool may_replace = owner->kind != ACTION_BAN;
    if (written.by && written.by->offset >= text->starts[match.start]) {
        wanted.offset = MAX(wanted.offset, MIN(written.end, match.start));
        may_replace &= written.end - written.owes_space <= match.start &&
                       !(written.by->replaces && written.by->rule == owner->rule &&
                         written.end >= content_end);
    }
    ruling out = {0};
    if (may_replace) {
        buffer with = {0};
        add_replacement(text, match, &with);
        out = write_at(self, wanted, &with, token_at(self, match.start));
        array_free(&with);
    }
    return out.objection == STANDS ? ban(self, match) : out;
}

static ruling judge_text(const judging *self) {
    int size = self->text.size;
    ruling timed = judge_timed(self);
    reply_match first = {.start = INT32_MAX};
    find_first(self, self->judged_size, size, NONE_ENDS, INT32_MAX, &first);
    bool pauses = self->of->after[self->of->length].forced != REINS_NO_TOKEN;
    if (pauses || self->record->rewinds_left == 0) {
        find_first(self, size, size, pauses ? ALL_END : REGEXES_END, INT32_MAX, &first);
    }
    return first.start < (timed.objection == STANDS ? INT32_MAX : timed.wanted.offset)
               ? object_to(self, first)
               : timed;
}

ruling reference_rules_verdict(const spelling *of, const record_view *record, bool may_redraw) {
    judging self;
    start_judging(&self, of, record);
    ruling out = judge_space(&self);
    out = out.objection == STANDS ? judge_text(&self) : out;
    if (out.objection == STANDS && may_redraw && reference_guessed_wrong(&self.text, record)) {
        out = directed(of, (order){.kind = DIRECT_REDRAW, .position = of->length - 1});
    }
    return out;
}

ruling reference_rules_ending(const spelling *of, const record_view *record, token_place cut) {
    if (!(of->in->compiled->rule_set.action_kinds & (1 << ACTION_BAN | 1 << ACTION_REPLACE))) {
        return (ruling){0};
    }
    judging self;
    start_judging(&self, of, record);
    const reply *text = &self.text;
    int offset = reply_size_at(text, cut.token);
    while (cut.offset > 0 && offset < text->size && place_is_before(text->places[offset], cut)) {
        offset++;
    }
    int known_size = 0;
    for (int length = 0; length <= text->read + 1; length++) {
        known_size =
            reply_size_at(text, length) <= offset ? reply_size_at(text, length) : known_size;
    }
    reply_match first = {.start = INT32_MAX};
    find_first(&self, self.judged_size, text->size, NONE_ENDS, offset, &first);
    find_first(&self, known_size, offset, ALL_END, offset, &first);
    ruling out = first.start < INT32_MAX ? ban(&self, first) : (ruling){0};
    return out;
}

/* ---- Holding back ---- */

static int token_held(const reply *text, int offset, bool is_for_regex) {
    int oldest = text->of->length - options_int(text->of->in->options, OPT_banbuffer_size);
    return is_for_regex ? MAX(text->places[offset].token, oldest) : text->places[offset].token;
}

static int held_by_action(const reply_events *known, const rule_action *each) {
    const reply *text = known->of;
    const rule *owner = &text->set->rules.at[each->rule];
    int held = text->of->length;
    if (each->kind == ACTION_END ||
        (each->kind == ACTION_REPLACE_END && reference_holds(known, owner, text->size))) {
        held = token_held(text, (int)known->prose.content_end, false);
    }
    if (each->kind >= ACTION_WRITE) {
        int undecided = token_held(text, reference_decided(known, owner), owner->has_regex);
        return MIN(held, undecided);
    }
    if (each->matcher < 0) {
        return held;
    }
    reply_matches found;
    found.count = 0;
    reference_matches(text, each->matcher, text->size, NONE_ENDS, &found);
    int open = MIN(found.open_string, found.open_regex);
    bool may_hold = reference_decided(known, owner) < text->size || text->size - open > 64;
    for (int at = open; at < text->size; at++) {
        may_hold |= starts_character(text, at) && reference_holds(known, owner, at);
    }
    int for_string = token_held(text, found.open_string, false);
    int for_regex = token_held(text, found.open_regex, true);
    return may_hold ? MIN(for_string, for_regex) : held;
}

int reference_held_by_rules(const spelling *of, const record_view *record) {
    reply text;
    reply_events known;
    reference_reply(of, record, &text);
    reference_events(&text, text.size, TEXT_GOES_ON, &known);
    int held = of->length;
    for (size_t i = 0; i < text.set->actions.count; i++) {
        const rule_action *each = &text.set->actions.at[i];
        if (text.set->rules.at[each->rule].sections >> text.sections[text.size] & 1) {
            int token = held_by_action(&known, each);
            held = MIN(held, token);
        }
    }
    reply_events_free(&known);
    return held;
}
