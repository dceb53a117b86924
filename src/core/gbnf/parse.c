#include "core/gbnf/parse.h"

#include "core/gbnf/analysis.h"
#include "core/gbnf/emit.h"
#include "core/gbnf/scanner.h"
#include "core/slice.h"
#include "core/vocab.h"

enum { NESTING_MAX = 200 };

/* A rule's name, where the source defines or uses it. */
typedef struct {
    slice name;
    int32_t rule;
} mention;

typedef struct {
    scanner in;
    emitter out;
    const reins_vocab *vocab;
    int depth; /* of parentheses. Outside them, the end of a line ends the rule */
    ARRAY(mention) definitions;
    ARRAY(mention) uses; /* until linking, the operand of a CALL is an index into these */
    ARRAY(character_range) ranges;
} parser;

static size_t offset_of(const parser *self, slice name) {
    return (size_t)(name.bytes - self->in.source.bytes);
}

static void skip_space(parser *self) {
    scanner_skip_space(&self->in, self->depth > 0);
}

static reins_status check_emitted(const parser *self, size_t offset) {
    if (self->out.status == REINS_ERROR_INPUT) {
        return scanner_fail(&self->in, offset,
                            "the grammar is too large: with its repetitions written out, it passes "
                            "%d instructions here",
                            EMIT_WRITTEN_MAX);
    }
    return self->out.status == REINS_OK ? REINS_OK : error_memory(self->in.error);
}

/* ---- Items. Each starts after its first character, which is at `start`. ---- */

static reins_status parse_string(parser *self, size_t start) {
    while (!scanner_take(&self->in, "\"")) {
        if (scanner_peek(&self->in, 0) == '\0') {
            return scanner_fail(&self->in, start, "this string has no closing quote");
        }
        size_t at = self->in.at;
        int32_t character;
        TRY(scanner_character(&self->in, &character));
        if (character >= 0xD800 && character <= 0xDFFF) {
            return scanner_fail(&self->in, at, "a surrogate is no character; use \\U and 8 digits");
        }
        emit_character(&self->out, character);
    }
    return REINS_OK;
}

static reins_status parse_range(parser *self) {
    scanner *in = &self->in;
    size_t start = in->at;
    character_range range;
    TRY(scanner_character(in, &range.first));
    range.last = range.first;
    if (scanner_peek(in, 1) != ']' && scanner_peek(in, 1) != '\0' && scanner_take(in, "-")) {
        TRY(scanner_character(in, &range.last));
    }
    if (range.last < range.first) {
        return scanner_fail(in, start, "the range %.*s runs backwards", (int)(in->at - start),
                            in->source.bytes + start);
    }
    return array_push(&self->ranges, range) ? REINS_OK : error_memory(in->error);
}

static reins_status parse_class(parser *self, size_t start) {
    bool negated = scanner_take(&self->in, "^");
    self->ranges.count = 0;
    while (!scanner_take(&self->in, "]")) {
        if (scanner_peek(&self->in, 0) == '\0') {
            return scanner_fail(&self->in, start, "this class has no closing ]");
        }
        TRY(parse_range(self));
    }
    if (self->ranges.count == 0) {
        return scanner_fail(&self->in, start, "this class is empty; a ] inside one is written \\]");
    }
    return emit_class(&self->out, self->ranges.at, self->ranges.count, negated)
               ? REINS_OK
               : scanner_fail(&self->in, start, "this class matches no character");
}

/* <[id]> or <text>, from its `<`. */
static reins_status parse_token(parser *self, gbnf_opcode opcode, size_t start) {
    scanner *in = &self->in;
    reins_token token = REINS_NO_TOKEN;
    if (scanner_take(in, "[") &&
        !(scanner_number(in, &token) && scanner_take(in, "]") && scanner_peek(in, 0) == '>')) {
        return scanner_expected(in, "a token's id, as in <[123]>");
    }
    for (; !scanner_take(in, ">"); in->at++) {
        if (scanner_at_line_end(in)) {
            return scanner_fail(in, start, "this token has no closing >");
        }
    }
    slice text = {in->source.bytes + start, in->at - start};
    if (self->vocab) {
        token = token == REINS_NO_TOKEN ? vocab_find(self->vocab, text) : token;
        if (vocab_check_token(self->vocab, token, NULL) != REINS_OK) {
            return scanner_fail(in, start, "this model has no token %.*s; text goes in quotes",
                                EXCERPT(text.bytes, text.size));
        }
        if (opcode == GBNF_TOKEN && vocab_is(self->vocab, token, REINS_PIECE_END)) {
            return scanner_fail(in, start,
                                "%.*s ends generation, as the grammar's end does; drop it",
                                EXCERPT(text.bytes, text.size));
        }
    }
    emit(&self->out, opcode, token);
    return REINS_OK;
}

static reins_status emit_call(parser *self, slice name) {
    emit(&self->out, GBNF_CALL, (int32_t)self->uses.count);
    return array_push(&self->uses, (mention){name, 0}) ? REINS_OK : error_memory(self->in.error);
}

/* ---- Repetitions ---- */

static reins_status parse_counts(parser *self, int32_t *least, int32_t *most) {
    skip_space(self);
    if (!scanner_number(&self->in, least)) {
        return scanner_expected(&self->in, "a count");
    }
    *most = *least;
    skip_space(self);
    if (scanner_take(&self->in, ",")) {
        skip_space(self);
        *most = scanner_number(&self->in, most) ? *most : EMIT_UNBOUNDED;
        skip_space(self);
    }
    return scanner_take(&self->in, "}") ? REINS_OK : scanner_expected(&self->in, "}");
}

/* Any number of them, after the item whose instructions begin at `item`. */
static reins_status parse_repetitions(parser *self, int32_t item) {
    for (;;) {
        skip_space(self);
        size_t start = self->in.at;
        int32_t least = 0;
        int32_t most = EMIT_UNBOUNDED;
        if (scanner_take(&self->in, "{")) {
            TRY(parse_counts(self, &least, &most));
        } else if (scanner_take(&self->in, "+")) {
            least = 1;
        } else if (scanner_take(&self->in, "?")) {
            most = 1;
        } else if (!scanner_take(&self->in, "*")) {
            return REINS_OK;
        }
        if (most != EMIT_UNBOUNDED && most < least) {
            return scanner_fail(&self->in, start, "the counts run backwards, from %d to %d", least,
                                most);
        }
        emit_repeat(&self->out, item, least, most);
        TRY(check_emitted(self, start));
    }
}

/* ---- Rules ---- */

// NOLINTBEGIN(misc-no-recursion): NESTING_MAX bounds it

static reins_status parse_alternatives(parser *self);

static reins_status parse_group(parser *self, size_t start) {
    if (++self->depth > NESTING_MAX) {
        return scanner_fail(&self->in, start, "parentheses nest more than %d deep", NESTING_MAX);
    }
    TRY(parse_alternatives(self));
    self->depth--;
    return scanner_take(&self->in, ")") ? REINS_OK
                                        : scanner_fail(&self->in, start, "this ( is never closed");
}

static reins_status parse_item(parser *self) {
    scanner *in = &self->in;
    size_t start = in->at;
    if (scanner_take(in, "\"")) {
        return parse_string(self, start);
    }
    if (scanner_take(in, "[")) {
        return parse_class(self, start);
    }
    if (scanner_take(in, "(")) {
        return parse_group(self, start);
    }
    if (scanner_take(in, "<")) {
        return parse_token(self, GBNF_TOKEN, start);
    }
    if (scanner_take(in, "!<")) {
        return parse_token(self, GBNF_NOT_TOKEN, start + 1);
    }
    if (scanner_take(in, ".")) {
        emit_class(&self->out, NULL, 0, true);
        return REINS_OK;
    }
    if (scanner_take(in, "::=")) {
        return scanner_fail(in, start,
                            "a rule starts inside another; look before it for an open (, an empty "
                            "rule or a | at the end of a line");
    }
    slice name = scanner_name(in);
    return name.size > 0 ? emit_call(self, name)
                         : scanner_expected(in, "a \"string\", a [class], a rule's name or a (");
}

static reins_status parse_alternatives(parser *self) {
    scanner *in = &self->in;
    emitted_choice choice = emit_choice_open(&self->out);
    scanner_skip_space(in, true);
    while (!scanner_at_line_end(in) && scanner_peek(in, 0) != ')') {
        size_t start = in->at;
        int32_t item = emit_here(&self->out);
        if (scanner_take(in, "|")) {
            emit_choice_next(&self->out, &choice);
            scanner_skip_space(in, true);
        } else {
            TRY(parse_item(self));
            TRY(check_emitted(self, start));
            TRY(parse_repetitions(self, item));
        }
    }
    emit_choice_close(&self->out, choice);
    return REINS_OK;
}

// NOLINTEND(misc-no-recursion)

static reins_status parse_rule(parser *self) {
    scanner *in = &self->in;
    gbnf_program *program = self->out.program;
    mention defined = {scanner_name(in), (int32_t)program->rules.count};
    if (defined.name.size == 0) {
        return scanner_expected(in, self->definitions.count > 0
                                        ? "a new rule (one spans lines only inside parentheses or "
                                          "after a |)"
                                        : "a rule's name");
    }
    skip_space(self);
    if (!scanner_take(in, "::=")) {
        return scanner_expected(in, "::= after the rule's name");
    }
    if (!array_push(&self->definitions, defined) ||
        !array_push(&program->rules, (gbnf_rule){.start = emit_here(&self->out)})) {
        return error_memory(in->error);
    }
    TRY(parse_alternatives(self));
    if (!scanner_at_line_end(in)) {
        return scanner_fail(in, in->at, "this ) closes nothing");
    }
    emit(&self->out, GBNF_RETURN, defined.rule);
    return check_emitted(self, in->at);
}

/* ---- Names ---- */

static int by_name(const void *a, const void *b) {
    slice first = ((const mention *)a)->name;
    slice second = ((const mention *)b)->name;
    return first.size != second.size ? (first.size > second.size) - (first.size < second.size)
                                     : memcmp(first.bytes, second.bytes, first.size);
}

static reins_status sort_definitions(parser *self) {
    mention *sorted = self->definitions.at;
    qsort(sorted, self->definitions.count, sizeof *sorted, by_name);
    for (size_t i = 1; i < self->definitions.count; i++) {
        if (by_name(&sorted[i - 1], &sorted[i]) == 0) {
            slice later = sorted[sorted[i].rule > sorted[i - 1].rule ? i : i - 1].name;
            return scanner_fail(&self->in, offset_of(self, later),
                                "the rule `%.*s` is already defined; join the two with |",
                                EXCERPT(later.bytes, later.size));
        }
    }
    return REINS_OK;
}

static reins_status link_calls(parser *self) {
    TRY(sort_definitions(self));
    for (size_t i = 0; i < self->uses.count; i++) {
        mention *use = &self->uses.at[i];
        const mention *found =
            bsearch(use, self->definitions.at, self->definitions.count, sizeof *use, by_name);
        if (!found) {
            return i == 0
                       ? scanner_fail(&self->in, 0, "the grammar has no rule `root` to start from")
                       : scanner_fail(&self->in, offset_of(self, use->name),
                                      "the rule `%.*s` is not defined",
                                      EXCERPT(use->name.bytes, use->name.size));
        }
        use->rule = found->rule;
    }
    gbnf_program *program = self->out.program;
    for (size_t at = 0; at < program->code.count; at++) {
        gbnf_instruction *here = &program->code.at[at];
        if (here->opcode == GBNF_CALL) {
            here->operand = self->uses.at[here->operand].rule;
        }
    }
    return REINS_OK;
}

static slice name_of(const parser *self, int32_t rule) {
    const mention *definition = self->definitions.at;
    while (definition->rule != rule) {
        definition++;
    }
    return definition->name;
}

static reins_status analyse(parser *self) {
    left_recursion found;
    reins_status status = gbnf_analyse(self->out.program, &found);
    if (status != REINS_ERROR_INPUT) {
        return status == REINS_OK ? REINS_OK : error_memory(self->in.error);
    }
    slice caller = name_of(self, found.caller);
    slice callee = name_of(self, found.callee);
    return scanner_fail(
        &self->in, offset_of(self, caller),
        "left recursion: `%.*s` can start with `%.*s`%s; write a repetition instead",
        EXCERPT(caller.bytes, caller.size), EXCERPT(callee.bytes, callee.size),
        found.caller == found.callee ? "" : ", which can start with it");
}

static reins_status parse_all(parser *self) {
    scanner *in = &self->in;
    TRY(scanner_check_text(in));
    TRY(emit_call(self, slice_of("root")));
    emit(&self->out, GBNF_ACCEPT, 0);
    for (scanner_skip_space(in, true); in->at < in->source.size; scanner_skip_space(in, true)) {
        TRY(parse_rule(self));
    }
    if (self->definitions.count == 0) {
        return scanner_fail(in, 0, "the grammar is empty");
    }
    TRY(link_calls(self));
    return analyse(self);
}

reins_status gbnf_parse(slice source, const reins_vocab *vocab, gbnf_program *program,
                        reins_error *error) {
    parser self = {.in = {source, 0, error}, .out = {.program = program}, .vocab = vocab};
    reins_status status = parse_all(&self);
    array_free(&self.definitions);
    array_free(&self.uses);
    array_free(&self.ranges);
    return status;
}
