#include "core/repetition/repetition.h"

#include <string.h>

bool repetition_init(repetition *self, const reins_vocab *vocab, const breakers *breaking,
                     const seqrep_config *config, const reins_token *prompt,
                     int32_t prompt_length) {
    *self = (repetition){
        .vocab = vocab,
        .breakers = breaking,
        .prompt_length = prompt_length,
        .fuzzy = {.config = *config, .vocab = vocab, .past = &self->past},
    };
    for (int32_t i = 0; i < prompt_length; i++) {
        if (!history_push(&self->past, prompt[i])) {
            return false;
        }
    }
    return true;
}

void repetition_free(repetition *self) {
    history_free(&self->past);
    token_counts_free(&self->counts);
    seqrep_free(&self->fuzzy);
    free(self->index.places);
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        array_free(&self->lists[i]);
    }
}

bool repetition_push(repetition *self, reins_token token) {
    return history_push(&self->past, token);
}

void repetition_rewind(repetition *self, int32_t length) {
    int32_t end = self->prompt_length + length;
    token_counts *counts = &self->counts;
    token_counts_move(counts, &self->past, self->vocab->count, MIN(counts->start, end),
                      MIN(counts->end, end));
    history_rewind(&self->past, end);
}

static bool count_penalties(repetition *self, const double settings[SETTING_COUNT],
                            adjustment_list *out) {
    float frequency = (float)settings[OPT_penalty_freq];
    float presence = (float)settings[OPT_penalty_present];
    if (settings[OPT_penalty_repeat] == 1 && frequency == 0 && presence == 0) {
        return true;
    }
    int32_t first = history_window(&self->past, (int32_t)settings[OPT_penalty_last_n]);
    if (!token_counts_move(&self->counts, &self->past, self->vocab->count, first,
                           history_length(&self->past)) ||
        !array_reserve(out, self->counts.tokens.count)) {
        return false;
    }
    for (; out->count < self->counts.tokens.count; out->count++) {
        adjustment counted = self->counts.tokens.at[out->count];
        counted.delta = 0 - ((float)counted.detail * frequency + presence);
        out->at[out->count] = counted;
    }
    return true;
}

bool repetition_derive(repetition *self, const double settings[SETTING_COUNT],
                       const sampler_order *order) {
    adjustment_list *lists = self->lists;
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        lists[i].count = 0;
    }
    return (!order_has(order, SAMPLER_PENALTIES) ||
            count_penalties(self, settings, &lists[SAMPLER_PENALTIES])) &&
           (!order_has(order, SAMPLER_DRY) ||
            dry_penalties(&self->past, self->breakers, self->vocab, settings, &self->index,
                          &lists[SAMPLER_DRY])) &&
           seqrep_penalties(&self->fuzzy, settings, &self->index, &lists[SAMPLER_SEQREP]);
}

bool repetition_check(repetition *self, int32_t released, long_repeat *found) {
    int32_t start;
    *found = (long_repeat){NO_POSITION, NO_POSITION};
    if (!seqrep_long_repeat(&self->fuzzy, &start)) {
        return false;
    }
    if (start == NO_POSITION) {
        return true;
    }
    found->start = MAX(start - self->prompt_length, 0);
    const reins_token *tokens = self->past.tokens.at;
    for (int32_t at = history_length(&self->past);
         at-- > MAX(start, self->prompt_length + released);) {
        if (at == 0 || !continues_word(self->vocab, tokens[at - 1], tokens[at])) {
            found->word = at - self->prompt_length;
        }
    }
    return true;
}
