#include "core/rule/parser.h"
#include "core/slice.h"

#include <math.h>

#define UNIT_WORDS "tokens words sentences lines paragraphs"

static reins_status take_pattern(rule_parser *self, int32_t *events) {
    rule_set *out = self->out;
    int32_t matcher;
    TRY(parser_check_room(self, out->matcher_of_events.count, "patterns in conditions"));
    TRY(parser_take_patterns(self, false, &matcher));
    *events = out->matchers.at[matcher].events = rule_set_event_kinds(out);
    return array_push(&out->matcher_of_events, matcher) ? REINS_OK : error_memory(self->in.error);
}

static bool take_unit(rule_parser *self, int32_t first, int32_t *events) {
    static const char *const units[] = {[EVENT_TOKEN] = "token",
                                        [EVENT_WORD] = "word",
                                        [EVENT_SENTENCE] = "sentence",
                                        [EVENT_LINE] = "line",
                                        [EVENT_PARAGRAPH] = "paragraph"};
    for (*events = first; *events <= EVENT_PARAGRAPH; ++*events) {
        if (parser_take_word(self, units[*events])) {
            return true;
        }
    }
    return false;
}

static reins_status parse_count(rule_parser *self, condition *out) {
    reader *in = &self->in;
    source_place at = in->at;
    bool has_number = reader_take_number(in, &out->amount);
    out->amount = has_number ? out->amount : 1;
    if (has_number && out->kind == COND_AFTER && reader_take(in, "%")) {
        out->kind = COND_AFTER_SHARE;
        out->events = EVENT_TOKEN;
        return out->amount >= 0 && out->amount <= 100
                   ? REINS_OK
                   : reader_fail(in, at, "a share of max_tokens is from 0%% to 100%%");
    }
    if (out->amount < 1 || out->amount > INT32_MAX || out->amount != floor(out->amount)) {
        return reader_fail(in, at, "a count is a whole number from 1 to %d", INT32_MAX);
    }
    if (parser_sees_pattern(self)) {
        return take_pattern(self, &out->events);
    }
    if (parser_take_word(self, "loop")) {
        out->events = EVENT_LOOP;
        return REINS_OK;
    }
    return take_unit(self, EVENT_TOKEN, &out->events)
               ? REINS_OK
               : parser_expected(self,
                                 has_number
                                     ? "tokens, words, sentences, lines, paragraphs or a \"text\""
                                     : "a count in digits, as in `3 sentences`, or a \"text\"",
                                 UNIT_WORDS);
}

static reins_status parse_region(rule_parser *self, condition *out) {
    static const char *const regions[] = {
        [EVENT_QUOTE] = "quote", [EVENT_EMPHASIS] = "emphasis", [EVENT_CODE] = "code"};
    for (out->events = EVENT_QUOTE; out->events <= EVENT_CODE; out->events++) {
        if (parser_take_word(self, regions[out->events])) {
            return REINS_OK;
        }
    }
    if (!parser_sees_pattern(self)) {
        return parser_expected(self, "reasoning, quotes, emphasis, code, or \"A\" to \"B\"",
                               "reasoning quotes emphasis code");
    }
    out->kind = COND_BETWEEN;
    TRY(take_pattern(self, &out->events));
    if (!parser_take_word(self, "to")) {
        return reader_expected(&self->in, "`to` and the text that closes the region");
    }
    TRY(take_pattern(self, &out->other));
    out->other =
        rule_set_same_events(self->out, out->events, out->other) ? out->events : out->other;
    return REINS_OK;
}

static reins_status parse_moment(rule_parser *self, condition *out) {
    if (parser_sees_pattern(self)) {
        return take_pattern(self, &out->events);
    }
    out->events = EVENT_START;
    if (!(parser_take_word(self, "start") || take_unit(self, EVENT_SENTENCE, &out->events))) {
        return parser_expected(self,
                               "`start`, a \"text\", or a sentence's, line's or paragraph's start "
                               "or end, as in `at sentence end`",
                               "start sentence line paragraph");
    }
    if (out->events == EVENT_START || parser_take_word(self, "start")) {
        out->kind = COND_AT_START;
        return REINS_OK;
    }
    return parser_take_word(self, "end") ? REINS_OK
                                         : parser_expected(self, "`start` or `end`", "start end");
}

static reins_status parse_confidence(rule_parser *self, condition *out) {
    reader *in = &self->in;
    out->events = EVENT_TOKEN;
    out->kind = parser_take_word(self, "top") ? COND_TOP : COND_ENTROPY;
    if (out->kind == COND_ENTROPY && !parser_take_word(self, "entropy")) {
        return parser_expected(self, "`entropy` or `top`", "entropy top");
    }
    out->is_negated = reader_take(in, "<");
    if (!out->is_negated && !reader_take(in, ">")) {
        return reader_expected(in, "`<` or `>`");
    }
    source_place at = in->at;
    if (!reader_take_number(in, &out->amount)) {
        return reader_expected(in, "a number, after `<` or `>` alone");
    }
    if (out->kind == COND_TOP && (out->amount < 0 || out->amount > 1 || reader_sees(in, "%"))) {
        return reader_fail(in, at, "`top` is a probability from 0 to 1, such as 0.4");
    }
    return REINS_OK;
}

static reins_status parse_within(rule_parser *self, condition *out) {
    TRY(parse_count(self, out));
    if (!parser_take_word(self, "of")) {
        return reader_expected(&self->in, "`of` and a text, as in `within 5 words of \"but\"`");
    }
    out->other = EVENT_LOOP;
    return parser_take_word(self, "loop") ? REINS_OK : take_pattern(self, &out->other);
}

static reins_status parse_loop(rule_parser *self, condition *out) {
    out->events = EVENT_LOOP;
    return parser_take_word(self, "loop")
               ? REINS_OK
               : reader_expected(&self->in, "`loop` (other moments start with `at`)");
}

static reins_status parse_kind(rule_parser *self, condition *out) {
    static const struct {
        const char *word;
        condition_kind kind;
        bool is_negated;
        reins_status (*parse_rest)(rule_parser *self, condition *out);
    } forms[] = {
        {"in", COND_IN, false, parse_region},         {"outside", COND_IN, true, parse_region},
        {"after", COND_AFTER, false, parse_count},    {"before", COND_AFTER, true, parse_count},
        {"within", COND_WITHIN, false, parse_within}, {"at", COND_AT_END, false, parse_moment},
        {"every", COND_EVERY, false, parse_count},    {"when", COND_TOP, false, parse_confidence},
        {"on", COND_AT_END, false, parse_loop},
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (parser_take_word(self, forms[i].word)) {
            out->kind = forms[i].kind;
            out->is_negated = forms[i].is_negated;
            return forms[i].parse_rest(self, out);
        }
    }
    return parser_expected(self, "a condition, or `:` in place of the comma", CONDITION_WORDS);
}

/* Takes `anywhere`, `in reasoning` or `outside reasoning`, and returns its sections, or 0. */
static uint32_t take_sections(rule_parser *self) {
    reader before = self->in;
    uint32_t sections = parser_take_word(self, "anywhere")  ? FOR_ANSWER | FOR_REASONING
                        : parser_take_word(self, "in")      ? FOR_REASONING
                        : parser_take_word(self, "outside") ? FOR_ANSWER
                                                            : 0;
    if (sections != (FOR_ANSWER | FOR_REASONING) && !parser_take_word(self, "reasoning")) {
        self->in = before;
        return 0;
    }
    self->in = sections ? self->in : before;
    return sections;
}

bool parser_sees_condition(const rule_parser *self) {
    reader ahead = self->in;
    slice first = reader_take_name(&ahead);
    bool is_keyword = false;
    for (slice rest = slice_of(CONDITION_WORDS), word; slice_split(&rest, " ", &word);) {
        is_keyword |= slice_is_name(first, word);
    }
    return is_keyword;
}

reins_status parse_condition(rule_parser *self, condition_list *into) {
    reader *in = &self->in;
    condition added = {.at = in->at};
    slice written = in->rest;
    uint32_t sections = take_sections(self);
    if (sections) {
        into->sections = into->sections ? into->sections & sections : sections;
        return into->sections
                   ? REINS_OK
                   : reader_fail(in, added.at, "nothing is both in the reasoning and outside it");
    }
    if (into->count == RULE_CONDITIONS_MAX) {
        return reader_fail(in, in->at,
                           "a rule has at most %d conditions, with those of the lines above it",
                           RULE_CONDITIONS_MAX);
    }
    TRY(parse_kind(self, &added));
    written = slice_trim((slice){written.bytes, written.size - in->rest.size});
    added.text = (uint32_t)string_list_count(&self->out->texts);
    into->at[into->count++] = added;
    return string_list_add(&self->out->texts, written.bytes, written.size)
               ? REINS_OK
               : error_memory(in->error);
}
