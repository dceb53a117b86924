#include "chat/json_matcher.h"

#include "chat/reply_checks.h"

#include <llguidance.h>

typedef struct {
    grammar_matcher table; /* first, so that a pointer to it points to the whole */
    const json_grammar *rules;
    LlgMatcher *inner;
    token_list tokens;
    ARRAY(uint32_t) words; /* the mask after them, or empty. llguidance's own lasts only a call */
    reply_checks checks;
} schema_matcher;

/* llguidance's messages run over several lines, the later ones for its developers. */
static slice reason_of(LlgMatcher *failed) {
    const char *message = llg_matcher_get_error(failed);
    message = message ? message : "llguidance gave no reason";
    const char *details = strstr(message, "\n<");
    return slice_trim((slice){message, details ? (size_t)(details - message) : strlen(message)});
}

reins_status json_matcher_explain(LlgMatcher *failed, reins_status status, reins_error *error) {
    static const struct {
        const char *theirs, *ours;
    } reworded[] = {
        {"grammar.symbols.len()", "it has too many parts for llguidance"},
        {"NoExtension", "no text satisfies it, or this model's tokens can't spell any"},
    };
    const char *lead = status == REINS_ERROR_INPUT ? "" : "the JSON schema failed: ";
    slice reason = reason_of(failed);
    for (size_t i = 0; i < COUNT_OF(reworded); i++) {
        if (slice_contains(reason, slice_of(reworded[i].theirs))) {
            return error_set(error, status, "%s%s", lead, reworded[i].ours);
        }
    }
    char line[sizeof error->message];
    size_t size = 0;
    for (size_t i = 0; i < reason.size && size < sizeof line; i++) {
        char next = (char)(reason.bytes[i] == '\n' ? ' ' : reason.bytes[i]);
        if (next != ' ' || (size > 0 && line[size - 1] != ' ')) {
            line[size++] = next;
        }
    }
    return error_set(error, status, "%s%.*s", lead, (int)size, line);
}

/* ---- The grammar ---- */

/* A grammar may lead where nothing can follow, as into a string that is too short for its pattern.
 * To llguidance that is an error. */
static reins_status mask(grammar_matcher *matcher, const uint32_t **words, reins_error *error) {
    schema_matcher *self = (schema_matcher *)matcher;
    size_t count = ((size_t)self->rules->vocab->count + 31) / 32;
    if (!array_reserve(&self->words, count)) {
        return error_memory(error);
    }
    *words = self->words.at;
    if (self->words.count == 0 && llg_matcher_compute_mask(self->inner) == 0) {
        memcpy(self->words.at, llg_matcher_get_mask(self->inner), count * sizeof **words);
    } else if (self->words.count == 0) {
        if (!slice_contains(reason_of(self->inner), slice_of("NoExtension"))) {
            return json_matcher_explain(self->inner, REINS_ERROR_FAILED, error);
        }
        memset(self->words.at, 0, count * sizeof **words);
    }
    self->words.count = count;
    return REINS_OK;
}

/* A whole mask takes llguidance some tens of microseconds, and serves the push that follows too. */
static reins_status filter(grammar_matcher *matcher, reins_token *tokens, int32_t *count,
                           reins_error *error) {
    const uint32_t *words;
    TRY(mask(matcher, &words, error));
    int32_t kept = 0;
    for (int32_t i = 0; i < *count; i++) {
        if (words[tokens[i] / 32] >> (tokens[i] % 32) & 1) {
            tokens[kept++] = tokens[i];
        }
    }
    *count = kept;
    return REINS_OK;
}

static reins_status push(grammar_matcher *matcher, reins_token token, reins_error *error) {
    schema_matcher *self = (schema_matcher *)matcher;
    /* Besides guarding against an error that nothing undoes, this replaces the mask that llguidance
     * keeps across a rollback, and would reuse for other text that reaches the same row. */
    int32_t allowed = 1;
    TRY(filter(matcher, &token, &allowed, error));
    if (!allowed) {
        return error_input(error, "the schema doesn't allow token %d here", token);
    }
    self->words.count = 0;
    if (!array_room(&self->tokens, 1)) {
        return error_memory(error);
    }
    self->tokens.at[self->tokens.count++] = token;
    if (llg_matcher_consume_token(self->inner, (uint32_t)token) != 0) {
        return json_matcher_explain(self->inner, REINS_ERROR_FAILED, error);
    }
    return reply_checks_push(&self->checks, vocab_text(self->rules->vocab, token))
               ? REINS_OK
               : error_memory(error);
}

/* Nothing undoes an error in llguidance, so after one the tokens are read anew. Should that fail,
 * the next mask reports it. */
static void rewind_to(grammar_matcher *matcher, int32_t length) {
    schema_matcher *self = (schema_matcher *)matcher;
    if ((size_t)length >= self->tokens.count) {
        return;
    }
    if (llg_matcher_rollback(self->inner, self->tokens.count - (size_t)length) != 0) {
        llg_free_matcher(self->inner);
        self->inner = llg_clone_matcher(self->rules->fresh);
        int32_t read = 0;
        while (read < length &&
               llg_matcher_consume_token(self->inner, (uint32_t)self->tokens.at[read]) == 0) {
            read++;
        }
    }
    self->words.count = 0;
    self->tokens.count = (size_t)length;
    reply_checks_rewind(&self->checks, length);
}

/* llguidance's parser needs its whole chart anyway. */
static void settle(grammar_matcher *matcher, int32_t length) {
    (void)matcher;
    (void)length;
}

static void free_matcher(grammar_matcher *matcher) {
    schema_matcher *self = (schema_matcher *)matcher;
    llg_free_matcher(self->inner);
    array_free(&self->tokens);
    array_free(&self->words);
    reply_checks_free(&self->checks);
    free(self);
}

/* ---- The checks ---- */

static reins_status check(grammar_matcher *matcher, const grammar_check *how, int32_t *blamed,
                          reins_error *error) {
    return reply_checks_judge(&((schema_matcher *)matcher)->checks, how, blamed)
               ? REINS_OK
               : error_memory(error);
}

static int32_t held_from(const grammar_matcher *matcher) {
    return reply_checks_held_from(&((const schema_matcher *)matcher)->checks);
}

static reins_status is_safe(grammar_matcher *matcher, reins_token token, bool *safe,
                            reins_error *error) {
    schema_matcher *self = (schema_matcher *)matcher;
    slice text = vocab_text(self->rules->vocab, token);
    bool is_end = vocab_is(self->rules->vocab, token, REINS_PIECE_END);
    return reply_checks_try(&self->checks, is_end ? NULL : &text, safe) ? REINS_OK
                                                                        : error_memory(error);
}

/* Whether a backslash at the token's end can start nothing but \u. */
static bool starts_long_escape(schema_matcher *self, reins_token token) {
    bool has_short = false;
    for (const char *letter = "\"\\nrt"; !has_short && *letter != '\0'; letter++) {
        reins_token next = vocab_find(self->rules->vocab, (slice){letter, 1});
        uint32_t both[] = {(uint32_t)token, (uint32_t)next};
        has_short =
            next == REINS_NO_TOKEN || llg_matcher_validate_tokens(self->inner, both, 2) == 2;
    }
    return !has_short;
}

static bool is_detour(grammar_matcher *matcher, reins_token token) {
    schema_matcher *self = (schema_matcher *)matcher;
    slice text = vocab_text(self->rules->vocab, token);
    if (slice_is_white_space(text)) {
        return !text_is(text, " ") && reply_checks_is_between(&self->checks);
    }
    return slice_ends_with(text, "\\") ? starts_long_escape(self, token)
                                       : slice_contains(text, slice_of("\\u"));
}

reins_status json_matcher_start(const grammar *compiled, grammar_matcher **matcher,
                                reins_error *error) {
    static const grammar_checks holding = {check, held_from, is_safe, is_detour};
    static const grammar_checks at_once = {check, NULL, is_safe, is_detour};
    const json_grammar *rules = (const json_grammar *)compiled;
    schema_matcher *self = malloc(sizeof *self);
    if (!self) {
        return error_memory(error);
    }
    *self =
        (schema_matcher){.table = {filter, mask, push, rewind_to, settle, free_matcher,
                                   .checks = rules->schema.graph.has_checks ? &holding : &at_once},
                         .rules = rules,
                         .inner = llg_clone_matcher(rules->fresh)};
    reply_checks_init(&self->checks, &rules->schema);
    *matcher = &self->table;
    return REINS_OK;
}
