#include "core/generation/state.h"

#include "core/random.h"

#include <math.h>
#include <string.h>

void generation_choose_controls(reins_generation *self) {
    size_t count = 0;
    for (const control *const *each = all_controls; *each; each++) {
        if (!(*each)->applies || (*each)->applies(self)) {
            self->controls[count++] = *each;
        }
    }
    self->controls[count] = NULL;
}

static bool start_controls(reins_generation *self, const token_list *prompt) {
    for (const control *const *each = all_controls; *each; each++) {
        if ((*each)->init && !(*each)->init(self, prompt)) {
            return false;
        }
    }
    generation_choose_controls(self);
    drafting_init(&self->drafts, &self->config.drafts, &self->repeats.past);
    return true;
}

reins_generation *generation_new(const reins_rules *rules, const generation_config *config,
                                 const token_list *prompt, reins_error *error) {
    reins_generation *self = calloc(1, sizeof *self);
    if (self) {
        self->rules = rules;
        self->vocab = rules->vocab;
        self->config = *config;
        self->ending.stop = NO_WORD;
    }
    if (!self || !array_room(&self->tokens, 1) ||
        !array_push(&self->prefixes, random_root((uint64_t)config->seed)) ||
        !prefill_find(self, prompt) || !start_controls(self, prompt) ||
        !pool_init(&self->pool, self->vocab->count)) {
        reins_generation_free(self);
        (void)error_memory(error);
        return NULL;
    }
    return self;
}

static reins_status check_prompt(const reins_vocab *vocab, const reins_token *prompt,
                                 int32_t length, reins_error *error) {
    if (length < 0) {
        return error_input(error, "the prompt's length is negative");
    }
    if (!vocab) {
        return error_input(error, "these rules were compiled without a vocabulary");
    }
    for (int32_t i = 0; i < length; i++) {
        TRY(vocab_check_token(vocab, prompt[i], error));
    }
    return REINS_OK;
}

reins_generation *reins_generation_new(const reins_rules *rules, const reins_options *options,
                                       const reins_token *prompt, int32_t prompt_length,
                                       reins_error *error) {
    generation_config config;
    if (check_prompt(rules->vocab, prompt, prompt_length, error) != REINS_OK ||
        config_read(&config, options, error) != REINS_OK) {
        return NULL;
    }
    if (reuse_is_on(&config.reuse) && prompt_length > 0 && rules->headers.reply.count == 0) {
        (void)error_input(error, REUSE_NEEDS_HEADER);
        return NULL;
    }
    return generation_new(rules, &config,
                          &(token_list){(reins_token *)prompt, (size_t)prompt_length, 0}, error);
}

void reins_generation_free(reins_generation *generation) {
    if (!generation) {
        return;
    }
    array_free(&generation->tokens);
    array_free(&generation->prefixes);
    prefill_free(&generation->prefill);
    for (const control *const *each = all_controls; *each; each++) {
        if ((*each)->free) {
            (*each)->free(generation);
        }
    }
    array_free(&generation->now.choices);
    ban_record_free(&generation->record);
    released_text_free(&generation->unread);
    array_free(&generation->match);
    restriction_free(&generation->restricted);
    array_free(&generation->now.adjustments);
    pool_free(&generation->pool);
    drafting_free(&generation->drafts);
    kept_free(&generation->kept);
    array_free(&generation->trace.line);
    array_free(&generation->trace.deltas);
    free(generation);
}

bool generation_push(reins_generation *self, reins_token token) {
    int32_t length = generation_length(self);
    /* A prefill is part of the prompt, which has no bearing on the noise. */
    uint64_t prefix = length < generation_start(self)
                          ? generation_prefix(self)
                          : random_extend(generation_prefix(self), token);
    bool pushed = array_push(&self->tokens, token) && array_push(&self->prefixes, prefix);
    FOR_EACH_CONTROL(each, self, push) {
        pushed = pushed && (*each)->push(self);
    }
    if (!pushed) {
        generation_truncate(self, length);
    }
    return pushed;
}

void generation_truncate(reins_generation *self, int32_t length) {
    self->tokens.count = (size_t)length;
    self->prefixes.count = (size_t)length + 1;
    FOR_EACH_CONTROL(each, self, rewind) {
        (*each)->rewind(self, length);
    }
}

void generation_settle(reins_generation *self, int32_t length) {
    ban_record_release(&self->record, length);
    self->match.count = 0;
    FOR_EACH_CONTROL(each, self, settle) {
        (*each)->settle(self, length);
    }
}

/* Only `end` writes a token that ends generation, and it means to whatever ignore_eos says. */
static bool may_write(reins_generation *self, reins_token token) {
    const adjustment_list *list = &self->now.adjustments;
    for (size_t i = 0; i < list->count; i++) {
        if (list->at[i].token == token && list->at[i].delta == -INFINITY &&
            list->at[i].by != BY_IGNORE_EOS) {
            return false;
        }
    }
    return !self->now.has_grammar || grammar_cursor_allows(&self->grammar, token);
}

static bool derive(reins_generation *self, bool with_penalties, bool has_logits) {
    in_force *now = &self->now;
    now->in_reasoning = now->has_grammar = now->takes_care = false;
    now->has_penalties = with_penalties;
    now->allowlist = 0;
    now->has_logits = has_logits;
    now->forced = now->written = REINS_NO_TOKEN;
    memcpy(now->settings, self->config.base, sizeof now->settings);
    memset(now->deltas, 0, sizeof now->deltas);
    now->adjustments.count = now->choices.count = 0;
    now->rejected = ban_record_count(&self->record, generation_prefix(self));
    FOR_EACH_CONTROL(each, self, adjust) {
        if (!(*each)->adjust(self, now)) {
            return false;
        }
    }
    if (!ban_record_adjust(&self->record, generation_prefix(self), &now->adjustments)) {
        return false;
    }
    if (now->written != REINS_NO_TOKEN && !may_write(self, now->written)) {
        now->written = REINS_NO_TOKEN;
    }
    return true;
}

bool generation_derive_for_draw(reins_generation *self) {
    return derive(self, true, true);
}

bool generation_derive(reins_generation *self) {
    return derive(self, true, false);
}

bool generation_derive_biases(reins_generation *self) {
    return derive(self, false, false);
}

bool generation_may_rewind(const reins_generation *self) {
    bool may = false;
    FOR_EACH_CONTROL(each, self, may_rewind) {
        may |= (*each)->may_rewind(self);
    }
    return may && self->config.rewind_limit > 0;
}

chain_input generation_input(const reins_generation *self) {
    return (chain_input){
        .settings = self->now.settings,
        .order = &self->config.order,
        .adjustments = &self->now.adjustments,
        .penalties = self->repeats.lists,
        .learnt = self->now.learnt,
        .key = random_attempt(generation_prefix(self), self->now.rejected.attempts),
    };
}

reins_status generation_failure(reins_generation *self, reins_error *error) {
    if (self->work.has_yielded) {
        return REINS_YIELDED;
    }
    reins_status status = self->fault.status;
    if (status == REINS_OK) {
        return error_memory(error);
    }
    reins_error fault = self->fault;
    self->fault.status = REINS_OK;
    if (error) {
        *error = fault;
    }
    return status;
}

reins_status generation_check_running(const reins_generation *self, resumable_call call,
                                      reins_error *error) {
    if (self->finish != REINS_RUNNING) {
        return error_input(error, "the generation has ended");
    }
    return self->progress.call == CALL_NONE || self->progress.call == call
               ? REINS_OK
               : error_input(error, "a call has yielded; make it again first, or cancel");
}

reins_status generation_begin_call(reins_generation *self, resumable_call call,
                                   reins_error *error) {
    TRY(generation_check_running(self, call, error));
    self->progress.call = call;
    work_begin_call(&self->work);
    return REINS_OK;
}

reins_status generation_end_call(reins_generation *self, reins_status status) {
    work_end_call(&self->work);
    if (status != REINS_YIELDED) {
        self->progress = (call_progress){0};
        self->work.has_yielded = false;
    }
    return status;
}

void reins_generation_set_budget(reins_generation *generation, int64_t microseconds) {
    generation->work.is_limited = microseconds >= 0;
    generation->work.limit_ms = (double)microseconds / 1e3;
}
