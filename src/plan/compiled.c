#include "plan/compiled.h"

#include "core/error.h"

reins_status compiler_init(compiler *self, const reins_vocab *vocab, reins_error *error) {
    self->vocab = vocab;
    for (compiled_kind kind = 0; kind < COMPILED_KINDS; kind++) {
        self->kept[kind] = CACHE_EMPTY;
    }
    self->constraints = constraint_compiler_new(vocab);
    return self->constraints ? REINS_OK : error_memory(error);
}

void compiler_free(compiler *self) {
    for (compiled_kind kind = 0; kind < COMPILED_KINDS; kind++) {
        cache_free(&self->kept[kind]);
    }
    constraint_compiler_free(self->constraints);
}

void compiler_release(compiler *self, compiled_rules *held) {
    for (compiled_kind kind = 0; kind < COMPILED_KINDS; kind++) {
        cache_release(&self->kept[kind], held->held[kind]);
    }
}

/* The size goes first, so that no two lists of parts give the same key. */
static bool add_part(buffer *key, const void *bytes, size_t size) {
    return buffer_append(key, (const char *)&size, sizeof size) && buffer_append(key, bytes, size);
}

static reins_status hold(compiler *self, compiled_kind kind, buffer *key, bool is_whole, recipe how,
                         compiled_rules *out, reins_error *error) {
    reins_status status = is_whole ? cache_hold(&self->kept[kind], (slice){key->at, key->count},
                                                how, &out->held[kind], error)
                                   : error_memory(error);
    array_free(key);
    return status;
}

/* ---- Rules ---- */

typedef struct {
    const reins_vocab *vocab;
    reins_options options; /* borrowed, with only the rules of one kind */
} rules_source;

static compiled_kind kind_of(option_id id) {
    return id == OPT_banned_strings || id == OPT_ban_match || id == OPT_banned_regex ||
                   id == OPT_banned_regex_case_insensitive
               ? COMPILED_BANS
               : COMPILED_RULES;
}

static reins_status make_rules(const void *user, void **value, size_t *bytes, reins_error *error) {
    const rules_source *source = user;
    *value = reins_rules_new(source->vocab, &source->options, error);
    *bytes = *value ? rules_bytes(*value) : 0;
    return *value ? REINS_OK : error->status;
}

static void free_rules(void *value) {
    reins_rules_free(value);
}

static reins_status hold_rules(compiler *self, compiled_kind kind, const reins_options *options,
                               compiled_rules *out, reins_error *error) {
    rules_source source = {self->vocab, *options};
    source.options.rules_before_keyword.count *= kind == COMPILED_RULES;
    buffer key = {0};
    bool is_whole = add_part(&key, options->rules_before_keyword.at,
                             source.options.rules_before_keyword.count * sizeof(size_t));
    for (option_id id = option_group_of(OPT_script)->first; id < LIBRARY_OPTION_COUNT; id++) {
        string_list *texts = &source.options.texts[id];
        if (kind_of(id) != kind && id != OPT_ban_match) { /* the patterns of rules heed that too */
            *texts = (string_list){0};
            source.options.number[id] = option_table[id].fallback;
            source.options.given[id] = false;
        }
        if (kind == COMPILED_BANS && self->has_fixed_bans) {
            continue;
        }
        is_whole = is_whole && add_part(&key, &source.options.number[id], sizeof(double)) &&
                   add_part(&key, texts->ends.at, texts->ends.count * sizeof(size_t)) &&
                   add_part(&key, texts->bytes.at, texts->bytes.count);
    }
    return hold(self, kind, &key, is_whole, (recipe){make_rules, free_rules, &source, out->cancel},
                out, error);
}

reins_status compiler_rules(compiler *self, const reins_options *options, compiled_rules *out,
                            reins_error *error) {
    TRY(hold_rules(self, COMPILED_RULES, options, out, error));
    TRY(hold_rules(self, COMPILED_BANS, options, out, error));
    out->rules = *(const reins_rules *)out->held[COMPILED_RULES]->value;
    out->rules.bans = ((const reins_rules *)out->held[COMPILED_BANS]->value)->bans;
    return REINS_OK;
}

/* ---- Grammars ---- */

typedef struct {
    constraint_compiler *constraints;
    constraint_kind kind;
    slice text;
} grammar_source;

static reins_status make_grammar(const void *user, void **value, size_t *bytes,
                                 reins_error *error) {
    const grammar_source *source = user;
    grammar *made = NULL;
    TRY(constraint_compile(source->constraints, source->kind, source->text, &made, error));
    *value = made;
    *bytes = made->bytes;
    return REINS_OK;
}

static void free_grammar(void *value) {
    ((grammar *)value)->free(value);
}

reins_status compiler_grammar(compiler *self, constraint_kind kind, slice source,
                              compiled_rules *out, reins_error *error) {
    if (kind == CONSTRAINT_NONE) {
        return REINS_OK;
    }
    buffer key = {0};
    bool is_whole = add_part(&key, &kind, sizeof kind) && add_part(&key, source.bytes, source.size);
    recipe how = {make_grammar, free_grammar, &(grammar_source){self->constraints, kind, source},
                  out->cancel};
    TRY(hold(self, COMPILED_GRAMMAR, &key, is_whole, how, out, error));
    out->grammar = out->held[COMPILED_GRAMMAR]->value;
    return REINS_OK;
}
