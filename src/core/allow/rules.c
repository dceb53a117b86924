#include "core/allow/rules.h"

#include "core/allow/syntax.h"
#include "core/error.h"

#include <math.h>

/* What is needed only while compiling. */
typedef struct {
    const reins_options *options;
    const reins_vocab *vocab;
    const token_list *always;
    reins_error *error;
    unicode_scripts scripts;
    ARRAY(allow_rule) rules;
    token_list pieces;
    code_range_list cut;
} compiler;

static size_t count_of(const compiler *work, option_id list) {
    return string_list_count(&work->options->texts[list]);
}

static reins_status check_counts(const compiler *work) {
    if (count_of(work, OPT_allowlist_unicode_rule) == 0) {
        option_id stray =
            count_of(work, OPT_allowlist_pieces) > 0 ? OPT_allowlist_pieces : OPT_allowlist_keyword;
        return count_of(work, stray) == 0
                   ? REINS_OK
                   : error_input(work->error, "%s does nothing without an allowlist_unicode_rule",
                                 option_table[stray].name);
    }
    if (count_of(work, OPT_allowlist_unicode_rule) > ALLOW_RULES_MAX) {
        return error_input(work->error, "an allowlist can have at most %d rules", ALLOW_RULES_MAX);
    }
    if (count_of(work, OPT_allowlist_keyword) >= ALLOW_STAGES_MAX) {
        return error_input(work->error, "an allowlist can have at most %d keywords",
                           ALLOW_STAGES_MAX - 1);
    }
    return REINS_OK;
}

static reins_status add_rule(compiler *work, slice text, reins_error *error) {
    allow_syntax syntax;
    TRY(allow_syntax_read(&syntax, text, error));
    allow_rule rule = {syntax.range, NULL, syntax.bias};
    if (syntax.script.size > 0) {
        TRY(unicode_scripts_find(&work->scripts, syntax.script, &rule.script, error));
    }
    return array_push(&work->rules, rule) ? REINS_OK : error_memory(error);
}

/* Notes the characters of `text` that its tokens, those from `first` on, cut in parts. */
static bool note_cuts(compiler *work, slice text, size_t first) {
    size_t offset = 0;
    for (size_t i = first; i < work->pieces.count; i++) {
        offset += vocab_text(work->vocab, work->pieces.at[i]).size;
        if (offset < text.size && (text.bytes[offset] & 0xC0) == 0x80) {
            int32_t character = utf8_previous(text.bytes, &(size_t){offset});
            if (!array_push(&work->cut, (code_range){character, character})) {
                return false;
            }
        }
    }
    return true;
}

static reins_status add_piece(compiler *work, slice text, reins_error *error) {
    if (utf8_valid_prefix(text.bytes, text.size) < text.size) {
        return error_input(error, "it is not UTF-8 text");
    }
    if (!work->vocab) {
        return REINS_OK;
    }
    size_t first = work->pieces.count;
    TRY(vocab_spell(work->vocab, text, &work->pieces, error));
    return note_cuts(work, text, first) ? REINS_OK : error_memory(error);
}

/* Adds each entry of an option, and names the one that fails. */
static reins_status add_each(compiler *work, option_id list,
                             reins_status (*add)(compiler *, slice, reins_error *)) {
    for (size_t i = 0; i < count_of(work, list); i++) {
        slice text = string_list_get(&work->options->texts[list], i);
        reins_error fault;
        reins_status status = add(work, text, &fault);
        if (status != REINS_OK) {
            return error_set(work->error, status, "%s \"%.*s\": %s", option_table[list].name,
                             EXCERPT(text.bytes, text.size), fault.message);
        }
    }
    return REINS_OK;
}

static alphabet_source source_of(const compiler *work, size_t stage) {
    const size_t *ends = work->options->rules_before_keyword.at;
    size_t first = stage == 0 ? 0 : ends[stage - 1];
    size_t end = stage < count_of(work, OPT_allowlist_keyword) ? ends[stage] : work->rules.count;
    return (alphabet_source){work->rules.at + first, end - first, &work->scripts.shared,
                             &work->cut};
}

/* Rules that only forbid were meant as a denylist, and would end every generation at once. */
static reins_status check_stage(const compiler *work, size_t stage) {
    alphabet_source source = source_of(work, stage);
    bool allows = source.rule_count == 0 || count_of(work, OPT_allowlist_pieces) > 0;
    for (size_t i = 0; i < source.rule_count; i++) {
        allows |= source.rules[i].bias > -INFINITY;
    }
    if (allows) {
        return REINS_OK;
    }
    slice last = string_list_get(&work->options->texts[OPT_allowlist_unicode_rule],
                                 (size_t)(source.rules - work->rules.at) + source.rule_count - 1);
    return error_input(work->error,
                       "allowlist_unicode_rule \"%.*s\": no rule beside it allows anything; to "
                       "allow all other characters, follow it with the rule \"0..\"",
                       EXCERPT(last.bytes, last.size));
}

static void let_pass(float *biases, const token_list *tokens) {
    for (size_t i = 0; i < tokens->count; i++) {
        biases[tokens->at[i]] = 0;
    }
}

static bool build_stage(allow_rules *self, const compiler *work, size_t index) {
    allow_stage *stage = &self->stages[index];
    const reins_vocab *vocab = work->vocab;
    alphabet_source source = source_of(work, index);
    if (source.rule_count == 0) {
        return true;
    }
    stage->biases = malloc((size_t)vocab->count * sizeof *stage->biases);
    if (!stage->biases || !alphabet_build(&stage->characters, &source)) {
        return false;
    }
    for (reins_token token = 0; token < vocab->count; token++) {
        stage->biases[token] = alphabet_judge(&stage->characters, (utf8_decoder){0},
                                              vocab_text(vocab, token), self->listed[token]);
    }
    let_pass(stage->biases, &vocab->ends);
    let_pass(stage->biases, work->always);
    return true;
}

static bool build(allow_rules *self, const compiler *work, size_t stage_count) {
    const reins_vocab *vocab = work->vocab;
    self->listed = calloc((size_t)vocab->count, sizeof *self->listed);
    if (!self->listed) {
        return false;
    }
    self->stage_count = (int32_t)stage_count;
    self->delay = options_int(work->options, OPT_allowlist_keyword_delay);
    for (size_t i = 0; i < work->pieces.count; i++) {
        self->listed[work->pieces.at[i]] = true;
    }
    bool built = automaton_build(&self->keywords, &work->options->texts[OPT_allowlist_keyword]);
    for (reins_token token = 0; built && token < vocab->count; token++) {
        built = !allow_can_carry(vocab, token) || array_push(&self->carriers, token);
    }
    for (size_t stage = 0; built && stage < stage_count; stage++) {
        built = build_stage(self, work, stage);
    }
    return built;
}

static reins_status compile(allow_rules *self, compiler *work) {
    TRY(check_counts(work));
    TRY(add_each(work, OPT_allowlist_unicode_rule, add_rule));
    if (work->rules.count == 0) {
        return REINS_OK;
    }
    TRY(add_each(work, OPT_allowlist_pieces, add_piece));
    size_t stage_count = count_of(work, OPT_allowlist_keyword) + 1;
    for (size_t stage = 0; stage < stage_count; stage++) {
        TRY(check_stage(work, stage));
    }
    return !work->vocab || build(self, work, stage_count) ? REINS_OK : error_memory(work->error);
}

reins_status allow_rules_compile(allow_rules *self, const reins_options *options,
                                 const reins_vocab *vocab, const token_list *always,
                                 reins_error *error) {
    compiler work = {.options = options,
                     .vocab = vocab,
                     .always = always,
                     .error = error,
                     .scripts = {.vocab = vocab}};
    reins_status status = compile(self, &work);
    unicode_scripts_free(&work.scripts);
    array_free(&work.rules);
    array_free(&work.pieces);
    array_free(&work.cut);
    return status;
}

void allow_rules_free(allow_rules *self) {
    for (int32_t i = 0; i < self->stage_count; i++) {
        alphabet_free(&self->stages[i].characters);
        free(self->stages[i].biases);
    }
    automaton_free(&self->keywords);
    free(self->listed);
    array_free(&self->carriers);
}
