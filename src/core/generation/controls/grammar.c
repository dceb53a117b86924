/* Follows the grammar, and objects to what fails its checks. restriction.c masks what it does not
 * allow next. */
#include "core/generation/state.h"
#include "core/grammar/checks.h"
#include "core/random.h"

reins_status reins_generation_use_grammar(reins_generation *generation,
                                          const reins_grammar *compiled, reins_error *error) {
    if (generation->grammar.rules || generation_length(generation) > 0) {
        return error_input(error, "a grammar can be given only once, before the first token");
    }
    if (compiled->vocab && compiled->vocab != generation->vocab) {
        return error_input(error, "the grammar was compiled for another vocabulary");
    }
    if (!grammar_cursor_init(&generation->grammar, compiled, &generation->reasoning,
                             generation->config.special, &generation->fault)) {
        grammar_cursor_free(&generation->grammar);
        generation->grammar = (grammar_cursor){0};
        return generation_failure(generation, error);
    }
    generation->grammar.budget = &generation->work;
    /* What a grammar takes for part of the answer, such as a tag inside a string, is no call. */
    generation->reasoning.calls_lead = compiled->scope != GRAMMAR_OF_CALLS;
    generation_choose_controls(generation);
    return REINS_OK;
}

static void free_state(reins_generation *self) {
    grammar_cursor_free(&self->grammar);
}

static bool applies(const reins_generation *self) {
    return self->grammar.rules != NULL;
}

static bool push(reins_generation *self) {
    return grammar_cursor_push(&self->grammar);
}

static bool end_prefill(reins_generation *self) {
    int32_t stray = grammar_cursor_first_stray(&self->grammar);
    if (stray == NO_STRAY && grammar_has_checks(&self->grammar)) {
        int32_t blamed;
        if (!grammar_find_fault(&self->grammar, (grammar_check){0}, &blamed)) {
            return false;
        }
        stray = blamed == NO_FAULT ? NO_STRAY : blamed;
    }
    if (stray == NO_STRAY) {
        return true;
    }
    size_t before = 0;
    for (int32_t i = 0; i < stray; i++) {
        before += vocab_text(self->vocab, self->tokens.at[i]).size;
    }
    slice piece = vocab_text(self->vocab, self->tokens.at[stray]);
    (void)error_input(&self->fault,
                      "the prefill doesn't fit the grammar, which can't take \"%.*s\" after its "
                      "first %zu bytes",
                      EXCERPT(piece.bytes, piece.size), before);
    return false;
}

static void rewind_to(reins_generation *self, int32_t length) {
    grammar_cursor_rewind(&self->grammar, length);
}

static void settle(reins_generation *self, int32_t length) {
    grammar_cursor_settle(&self->grammar, length);
}

static bool adjust(reins_generation *self, in_force *now) {
    now->has_grammar = grammar_cursor_applies(&self->grammar);
    now->takes_care =
        now->has_grammar && grammar_has_checks(&self->grammar) &&
        (now->rejected.attempts > 0 || !generation_may_rewind_to(self, generation_length(self)));
    /* An end inside the reasoning would leave the grammar without its answer. */
    bool must_go_on = now->in_reasoning && now->forced == REINS_NO_TOKEN &&
                      grammar_cursor_holds_answer(&self->grammar);
    return !must_go_on || mask_end_tokens(self->vocab, BY_GRAMMAR, &now->adjustments);
}

static bool judge(reins_generation *self, verdict *out) {
    int32_t last = generation_length(self) - 1;
    int32_t blamed = NO_FAULT;
    grammar_check how = {.earliest = self->record.released,
                         .attempt = self->record.rewinds,
                         .noise = random_attempt(generation_prefix(self), self->record.rewinds)};
    if (grammar_has_checks(&self->grammar) && !grammar_find_fault(&self->grammar, how, &blamed)) {
        return false;
    }
    if (blamed != NO_FAULT) {
        verdict_object(out, INVALID_VALUE, blamed < last ? blamed : NO_MATCH, MIN(blamed, last),
                       last);
    }
    return true;
}

static bool may_rewind(const reins_generation *self) {
    return grammar_has_checks(&self->grammar) && self->grammar.matcher->checks->held_from &&
           self->config.rewind_limit > 0;
}

static int32_t hold_from(const reins_generation *self) {
    return may_rewind(self) ? grammar_held_from(&self->grammar, self->record.released)
                            : generation_length(self);
}

const control grammar_control = {
    .name = "grammar",
    .free = free_state,
    .applies = applies,
    .push = push,
    .end_prefill = end_prefill,
    .rewind = rewind_to,
    .settle = settle,
    .adjust = adjust,
    .judge = judge,
    .hold_from = hold_from,
    .may_rewind = may_rewind,
};
