/* Lines, and the blocks that their indentation makes. parser.h has the grammar. */
#include "core/rule/parser.h"
#include "core/slice.h"
#include "core/source_name.h"

enum { DEPTH_MAX = 16, TAB_WIDTH = 4, REPORTS_MAX = 50 };

/* A line that ends in its colon. */
typedef struct {
    size_t indent, condition_count;
    uint32_t sections;
    source_place at;
    bool has_lines;
} block;

typedef struct {
    rule_parser parts;
    source_name from;
    condition_list conditions;
    block blocks[DEPTH_MAX];
    size_t depth;
    const findings *report; /* or NULL, to stop at the first error */
    int reported;
} line_parser;

static size_t indent_of(slice line) {
    size_t width = 0;
    for (size_t size; (size = slice_blank(line)) > 0; line = slice_from(line, size)) {
        width += line.bytes[0] == '\t' ? TAB_WIDTH - width % TAB_WIDTH : 1;
    }
    return width;
}

/* Leaves the blocks that a line with this indent stands outside of. */
static reins_status leave_blocks(line_parser *self, size_t indent) {
    reins_status status = REINS_OK;
    while (self->depth > 0 && indent <= self->blocks[self->depth - 1].indent) {
        const block *left = &self->blocks[--self->depth];
        if (!left->has_lines) {
            status = reader_fail(&self->parts.in, left->at,
                                 "no action follows; put one after the colon, or indent the lines "
                                 "that this one applies to");
        }
    }
    block *above = self->depth > 0 ? &self->blocks[self->depth - 1] : &(block){0};
    above->has_lines = true;
    self->conditions.count = above->condition_count;
    self->conditions.sections = above->sections;
    return status;
}

static bool is_regex(const rule_set *set, int32_t events) {
    return events >= FIXED_EVENT_KINDS &&
           span_size(set->matchers.at[rule_set_matcher_of(set, events)].regexes) > 0;
}

static reins_status start_rule(line_parser *self, source_place at) {
    rule_set *out = self->parts.out;
    const reader *in = &self->parts.in;
    if (out->rules.count == RULES_MAX) {
        return reader_fail(in, at, "there are more than %d rules; one `ban` takes many texts",
                           RULES_MAX);
    }
    uint32_t conditions = (uint32_t)out->conditions.count;
    uint32_t actions = (uint32_t)out->actions.count;
    rule added = {.at = at,
                  .source = self->from.index,
                  .sections = self->conditions.sections,
                  .conditions = {conditions, conditions + (uint32_t)self->conditions.count},
                  .actions = {actions, actions}};
    for (size_t i = 0; i < self->conditions.count; i++) {
        const condition *each = &self->conditions.at[i];
        added.counted_kinds |= each->kind > COND_BETWEEN ? event_bit(each->events) : 0;
        added.has_when |= each->kind >= COND_ENTROPY;
        added.has_moment |= is_moment(each);
        added.has_regex |= is_regex(out, each->events) || is_regex(out, each->other);
        added.event_kinds |= event_bit(each->events) | (each->other ? event_bit(each->other) : 0) |
                             (each->kind == COND_BETWEEN ? event_bit(EVENT_PARAGRAPH) : 0);
        if (!array_push(&out->conditions, *each)) {
            return error_memory(in->error);
        }
    }
    /* Loops are most common in the reasoning, so a rule about them holds there too. */
    bool is_about_loops = added.event_kinds & event_bit(EVENT_LOOP);
    if (added.sections == 0) {
        added.sections = is_about_loops ? FOR_ANSWER | FOR_REASONING : FOR_ANSWER;
    }
    return array_push(&out->rules, added) ? REINS_OK : error_memory(in->error);
}

static reins_status parse_actions(line_parser *self, source_place at, bool starts_line) {
    reader *in = &self->parts.in;
    TRY(start_rule(self, at));
    do {
        TRY(parse_action(&self->parts, starts_line));
        starts_line = false;
    } while (reader_take(in, ";") && !reader_done(in));
    return reader_done(in) ? REINS_OK
                           : reader_expected(in, "`;` and another action, or the end of the line");
}

static reins_status parse_rule(line_parser *self, size_t indent) {
    reader *in = &self->parts.in;
    source_place at = in->at;
    if (!parser_sees_condition(&self->parts)) {
        return parse_actions(self, at, true);
    }
    do {
        TRY(parse_condition(&self->parts, &self->conditions));
    } while (reader_take(in, ","));
    if (!reader_take(in, ":")) {
        return reader_expected(in, "`:` before the actions, or `,` before another condition");
    }
    if (!reader_done(in)) {
        return parse_actions(self, at, false);
    }
    if (self->depth == DEPTH_MAX) {
        return reader_fail(in, at, "blocks nest at most %d deep", DEPTH_MAX);
    }
    self->blocks[self->depth++] =
        (block){indent, self->conditions.count, self->conditions.sections, at, false};
    return REINS_OK;
}

/* Names the text that an error is in. Where errors are reported, parsing then goes on. */
static reins_status deliver(line_parser *self, reins_status status, bool may_go_on) {
    reins_error *error = self->parts.in.error;
    if (status != REINS_ERROR_INPUT || !error) {
        return status;
    }
    source_name_error(self->from, status, error);
    if (!self->report || !may_go_on || self->reported == REPORTS_MAX) {
        return status;
    }
    self->report->sink(self->report->user, error);
    self->reported++;
    return REINS_OK;
}

static reins_status parse_source(line_parser *self, slice source) {
    reader *in = &self->parts.in;
    slice line;
    for (int32_t number = 1; slice_line(&source, &line); number++) {
        /* Another encoding would be the error of every line. */
        TRY(deliver(self, reader_start(in, line, number, in->error), false));
        if (!reader_done(in)) {
            TRY(deliver(self, leave_blocks(self, indent_of(line)), true));
            TRY(deliver(self, parse_rule(self, indent_of(line)), true));
        }
    }
    return deliver(self, leave_blocks(self, 0), true);
}

static reins_status parse_sources(line_parser *self, const string_list *sources) {
    self->from = (source_name){OPT_rules, 0, (int32_t)string_list_count(sources)};
    self->parts.out->source_count = self->from.count;
    reins_status status = REINS_OK;
    for (size_t size = 0; status == REINS_OK && self->from.index < self->from.count;
         self->from.index++) {
        slice source = string_list_get(sources, (size_t)self->from.index);
        size += source.size;
        status =
            size <= RULE_BYTES_MAX
                ? parse_source(self, source)
                : deliver(self,
                          reader_fail(&self->parts.in, ((source_place){1, 1}),
                                      "the rules are larger than %d MiB", RULE_BYTES_MAX >> 20),
                          false);
    }
    array_free(&self->parts.text);
    return status;
}

reins_status rule_set_parse(rule_set *self, const string_list *sources, reins_error *error) {
    return parse_sources(&(line_parser){.parts = {.out = self, .in.error = error}}, sources);
}

bool rule_set_report_errors(const string_list *sources, findings to) {
    rule_set scratch = {0};
    reins_error error;
    line_parser parser = {.parts = {.out = &scratch, .in.error = &error}, .report = &to};
    if (parse_sources(&parser, sources) == REINS_ERROR_INPUT) {
        to.sink(to.user, &error);
        parser.reported++;
    }
    rule_set_free(&scratch);
    return parser.reported > 0;
}

bool rule_is_line(slice line) {
    rule_set scratch = {0};
    line_parser parser = {.parts = {.out = &scratch}};
    bool is_rule = reader_start(&parser.parts.in, line, 1, NULL) == REINS_OK &&
                   parse_rule(&parser, 0) == REINS_OK;
    array_free(&parser.parts.text);
    rule_set_free(&scratch);
    return is_rule;
}
