#include "toy_grammar.h"

#include "core/random.h"

enum { STATES = 5 };

int toy_grammar_step(const toy_grammar *self, int state, reins_token token) {
    if (vocab_is(self->vocab, token, REINS_PIECE_END)) {
        return state % 2 ? state : TOY_REFUSES;
    }
    slice piece = vocab_text(self->vocab, token);
    for (size_t i = 0; i < piece.size && state != TOY_REFUSES; i++) {
        uint64_t bits = random_at(self->key, (uint64_t)state << 8 | (uint8_t)piece.bytes[i]);
        state = (int)(bits % 8) < self->allowed_of_8 ? (int)(bits / 8 % STATES) : TOY_REFUSES;
    }
    return piece.size > 0 ? state : TOY_REFUSES;
}

toy_progress toy_grammar_follow(const toy_grammar *self, toy_progress before, reins_token token) {
    toy_progress now = before;
    now.state = toy_grammar_step(self, before.state, token);
    now.count++;
    now.hash = random_extend(before.hash ^ self->key, token);
    if (before.invalid_until == 0 &&
        (now.state == 0 || vocab_is(self->vocab, token, REINS_PIECE_END))) {
        now.invalid_until = now.hash % 3 == 0 ? now.count : 0;
        now.value_start = now.invalid_until > 0 ? now.value_start : now.count;
    }
    return now;
}

int toy_grammar_blame(toy_progress now, uint64_t noise) {
    return now.invalid_until > 0
               ? now.value_start + (int)(noise % (uint64_t)(now.invalid_until - now.value_start))
               : NO_FAULT;
}

typedef struct {
    grammar_matcher table;
    const toy_grammar *rules;
    ARRAY(toy_progress) states;
    ARRAY(uint32_t) words;
    int32_t settled;
    uint64_t yielded_in[2]; /* the unit of work in which `filter` last yielded, and `mask` */
} toy_matcher;

/* As a slow grammar does: once in each draw, where the budget is used up. */
static bool yields(toy_matcher *self, int operation) {
    work_budget *budget = self->table.budget;
    if (!budget || self->yielded_in[operation] == budget->unit) {
        return false;
    }
    self->yielded_in[operation] = budget->unit;
    budget->has_progressed = true;
    return !work_may_go_on(budget);
}

static int step(grammar_matcher *table, reins_token token) {
    const toy_matcher *self = (toy_matcher *)table;
    return toy_grammar_step(self->rules, array_last(&self->states)->state, token);
}

static reins_status filter(grammar_matcher *table, reins_token *tokens, int32_t *count,
                           reins_error *error) {
    (void)error;
    if (yields((toy_matcher *)table, 0)) {
        return REINS_YIELDED;
    }
    int32_t kept = 0;
    for (int32_t i = 0; i < *count; i++) {
        tokens[kept] = tokens[i];
        kept += step(table, tokens[i]) != TOY_REFUSES;
    }
    *count = kept;
    return REINS_OK;
}

static reins_status mask(grammar_matcher *table, const uint32_t **words, reins_error *error) {
    (void)error;
    toy_matcher *self = (toy_matcher *)table;
    if (yields(self, 1)) {
        return REINS_YIELDED;
    }
    self->words.count = 0;
    for (reins_token token = 0; token < self->rules->vocab->count; token++) {
        must(token % 32 > 0 || array_push(&self->words, 0));
        *array_last(&self->words) |= (uint32_t)(step(table, token) != TOY_REFUSES) << token % 32;
    }
    *words = self->words.at;
    return REINS_OK;
}

static reins_status push(grammar_matcher *table, reins_token token, reins_error *error) {
    (void)error;
    toy_matcher *self = (toy_matcher *)table;
    int state = step(table, token);
    must(state != TOY_REFUSES && !vocab_is(self->rules->vocab, token, REINS_PIECE_END));
    toy_progress next = toy_grammar_follow(self->rules, *array_last(&self->states), token);
    must(array_push(&self->states, next));
    return REINS_OK;
}

static void rewind_to(grammar_matcher *table, int32_t length) {
    toy_matcher *self = (toy_matcher *)table;
    must(length >= self->settled && (size_t)length < self->states.count);
    self->states.count = (size_t)length + 1;
}

static void settle(grammar_matcher *table, int32_t length) {
    toy_matcher *self = (toy_matcher *)table;
    must(length >= self->settled && (size_t)length < self->states.count);
    self->settled = length;
}

static void free_matcher(grammar_matcher *table) {
    toy_matcher *self = (toy_matcher *)table;
    array_free(&self->states);
    array_free(&self->words);
    free(self);
}

static reins_status check(grammar_matcher *table, const grammar_check *how, int32_t *blamed,
                          reins_error *error) {
    (void)error;
    const toy_matcher *self = (toy_matcher *)table;
    toy_progress now = *array_last(&self->states);
    reins_token end = self->rules->vocab->ends.at[0];
    bool ends = how->is_end && step(table, end) != TOY_REFUSES; /* a sweep tries any token */
    *blamed = toy_grammar_blame(ends ? toy_grammar_follow(self->rules, now, end) : now, how->noise);
    return REINS_OK;
}

static int32_t held_from(const grammar_matcher *table) {
    return array_last(&((const toy_matcher *)table)->states)->value_start;
}

static reins_status is_safe(grammar_matcher *table, reins_token token, bool *safe,
                            reins_error *error) {
    (void)error;
    const toy_matcher *self = (toy_matcher *)table;
    *safe = step(table, token) != TOY_REFUSES &&
            toy_grammar_follow(self->rules, *array_last(&self->states), token).invalid_until == 0;
    return REINS_OK;
}

static bool is_detour(grammar_matcher *table, reins_token token) {
    (void)table;
    return token % TOY_DETOUR_EVERY == 0;
}

static reins_status start(const grammar *table, grammar_matcher **matcher, reins_error *error) {
    (void)error;
    static const grammar_checks checks = {check, held_from, is_safe, is_detour};
    const toy_grammar *rules = (const toy_grammar *)table;
    toy_matcher *self = malloc(sizeof *self);
    must(self);
    *self = (toy_matcher){.table = {filter, mask, push, rewind_to, settle, free_matcher,
                                    .checks = rules->has_checks ? &checks : NULL},
                          .rules = rules};
    *matcher = &self->table;
    must(array_push(&self->states, (toy_progress){0}));
    return REINS_OK;
}

toy_grammar toy_grammar_of(const reins_vocab *vocab, dice *from) {
    return (toy_grammar){{.start = start, .vocab = vocab},
                         vocab,
                         (uint64_t)roll(from, INT32_MAX),
                         2 + roll(from, 7),
                         false};
}
