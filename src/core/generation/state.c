#include "core/generation/state.h"

#include "core/random.h"

#include <math.h>
#include <string.h>

static reins_status start(reins_generation *self, const reins_options *options,
                          const reins_token *prompt, int32_t prompt_length, reins_error *error) {
    if (prompt_length < 0) {
        return error_input(error, "the prompt's length is negative");
    }
    if (!self->vocab) {
        return error_input(error, "these rules were compiled without a vocabulary");
    }
    for (int32_t i = 0; i < prompt_length; i++) {
        TRY(vocab_check_token(self->vocab, prompt[i], error));
    }
    TRY(config_read(&self->config, options, error));
    bool allocated = array_room(&self->tokens, 1) &&
                     array_push(&self->prefixes, random_root((uint64_t)self->config.seed)) &&
                     script_cursor_init(&self->script, &self->rules->script, self->vocab) &&
                     stop_watch_init(&self->stops, &self->rules->stops, self->vocab) &&
                     ban_watch_init(&self->bans, &self->rules->bans, self->vocab) &&
                     repetition_init(&self->repeats, self->vocab, &self->rules->breakers,
                                     &self->config.seqrep, prompt, prompt_length) &&
                     pool_init(&self->pool, self->vocab->count);
    return allocated ? REINS_OK : error_memory(error);
}

reins_generation *reins_generation_new(const reins_rules *rules, const reins_options *options,
                                       const reins_token *prompt, int32_t prompt_length,
                                       reins_error *error) {
    reins_generation *self = calloc(1, sizeof *self);
    if (!self) {
        (void)error_memory(error);
        return NULL;
    }
    self->rules = rules;
    self->vocab = rules->vocab;
    if (start(self, options, prompt, prompt_length, error) != REINS_OK) {
        reins_generation_free(self);
        return NULL;
    }
    return self;
}

void reins_generation_free(reins_generation *generation) {
    if (!generation) {
        return;
    }
    array_free(&generation->tokens);
    array_free(&generation->prefixes);
    script_cursor_free(&generation->script);
    stop_watch_free(&generation->stops);
    ban_watch_free(&generation->bans);
    repetition_free(&generation->repeats);
    draw_log_free(&generation->draws);
    array_free(&generation->now.choices);
    ban_record_free(&generation->record);
    array_free(&generation->unread);
    array_free(&generation->now.adjustments);
    pool_free(&generation->pool);
    kept_free(&generation->kept);
    array_free(&generation->trace.line);
    free(generation);
}

bool generation_push(reins_generation *self, reins_token token) {
    int32_t length = generation_length(self);
    uint64_t prefix = random_extend(generation_prefix(self), token);
    bool pushed = array_push(&self->tokens, token) && array_push(&self->prefixes, prefix) &&
                  script_cursor_push(&self->script, &self->tokens) &&
                  stop_watch_push(&self->stops, &self->tokens) &&
                  ban_watch_push(&self->bans, &self->tokens) &&
                  repetition_push(&self->repeats, token);
    if (!pushed) {
        generation_truncate(self, length);
    }
    return pushed;
}

void generation_truncate(reins_generation *self, int32_t length) {
    self->tokens.count = (size_t)length;
    self->prefixes.count = (size_t)length + 1;
    script_cursor_rewind(&self->script, length);
    stop_watch_rewind(&self->stops, length);
    ban_watch_rewind(&self->bans, length);
    repetition_rewind(&self->repeats, length);
    draw_log_rewind(&self->draws, length);
}

static bool add_fixed_adjustments(const reins_generation *self, adjustment_list *out) {
    const adjustment_list *biases = &self->rules->biases;
    const token_list *ends = &self->vocab->ends;
    if (!array_room(out, biases->count + ends->count)) {
        return false;
    }
    for (size_t i = 0; i < biases->count; i++) {
        out->at[out->count++] = biases->at[i];
    }
    for (size_t i = 0; self->config.ignore_eos && i < ends->count; i++) {
        out->at[out->count++] = (adjustment){ends->at[i], -INFINITY, BY_IGNORE_EOS, 0};
    }
    return true;
}

bool generation_derive(reins_generation *self) {
    in_force *now = &self->now;
    now->phase = script_cursor_phase(&self->script);
    script_cursor_settings(&self->script, self->config.base, now->settings);
    now->rejected = ban_record_count(&self->record, generation_prefix(self));
    now->adjustments.count = 0;
    now->choices.count = 0;
    return add_fixed_adjustments(self, &now->adjustments) &&
           script_cursor_adjust(&self->script, &self->tokens, &now->adjustments) &&
           ban_record_adjust(&self->record, generation_prefix(self), &now->adjustments) &&
           repetition_derive(&self->repeats, now->settings, &self->config.order);
}

chain_input generation_input(const reins_generation *self) {
    return (chain_input){
        .settings = self->now.settings,
        .order = &self->config.order,
        .adjustments = &self->now.adjustments,
        .penalties = self->repeats.lists,
        .learnt = draw_log_learnt(&self->draws),
        .key = random_attempt(generation_prefix(self), self->now.rejected.attempts),
    };
}

reins_status generation_check_running(const reins_generation *self, reins_error *error) {
    return self->finish == REINS_RUNNING ? REINS_OK
                                         : error_input(error, "the generation has ended");
}

const reins_token *reins_generation_tokens(const reins_generation *generation, int32_t *count) {
    *count = generation_length(generation);
    return generation->tokens.at;
}

const reins_choice *reins_generation_choices(const reins_generation *generation, int32_t position,
                                             int32_t *count) {
    return draw_log_choices(&generation->draws, position, count);
}

int64_t reins_generation_stat(const reins_generation *generation, const char *name) {
    return strcmp(name, "seed") == 0       ? generation->config.seed
           : strcmp(name, "rewinds") == 0  ? generation->record.rewinds_ever
           : strcmp(name, "released") == 0 ? generation->record.released
                                           : -1;
}
