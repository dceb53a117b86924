#include "core/repetition/runaway.h"

#include "core/repetition/dry.h"

#include <math.h>
#include <string.h>

enum { GRAM = 4 };

/* It rules out any token that has an alternative, and leaves a grammar its only one. */
#define PENALTY_MAX 50.0F

void runaway_free(runaway_watch *self) {
    history_free(&self->past);
    array_free(&self->marks);
    array_free(&self->penalties);
}

bool runaway_push(runaway_watch *self, reins_token token) {
    int32_t last = history_length(&self->past);
    runaway_mark mark = last > 0 ? *array_last(&self->marks) : (runaway_mark){0};
    if (!history_push(&self->past, token) || !history_index(&self->past, GRAM)) {
        return false;
    }
    if (mark.period > 0 && self->past.tokens.at[last - mark.period] == token) {
        return array_push(&self->marks, (runaway_mark){mark.period, mark.matched + 1});
    }
    history_search search = history_find(&self->past, GRAM, last, 0, GRAM);
    int32_t place = history_next(&search);
    return array_push(&self->marks, place == NO_POSITION ? (runaway_mark){0}
                                                         : (runaway_mark){last - place, GRAM});
}

void runaway_rewind(runaway_watch *self, int32_t length) {
    history_rewind(&self->past, MIN(length, history_length(&self->past)));
    self->marks.count = MIN(self->marks.count, (size_t)length);
}

int32_t runaway_period(const runaway_watch *self, int32_t tokens, const token_list *prompt) {
    runaway_mark mark = self->marks.count > 0 ? *array_last(&self->marks) : (runaway_mark){0};
    if (mark.matched < tokens || mark.matched / (RUNAWAY_ROUNDS - 1) < mark.period) {
        return 0;
    }
    const reins_token *repeated = self->past.tokens.at + history_length(&self->past) - mark.matched;
    bool is_copy = prompt->count > 0 && memmem(prompt->at, prompt->count * sizeof *repeated,
                                               repeated, (size_t)mark.matched * sizeof *repeated);
    return is_copy ? 0 : mark.period;
}

bool runaway_penalties(runaway_watch *self, const reins_vocab *vocab, adjustment_index *index,
                       adjustment_list *out) {
    static const breakers none = {0};
    static const double usual_dry[SETTING_COUNT] = {[OPT_dry_multiplier] = 0.8,
                                                    [OPT_dry_base] = 1.75,
                                                    [OPT_dry_allowed_length] = 2,
                                                    [OPT_dry_penalty_last_n] = -1};
    self->penalties.count = 0;
    if (!dry_penalties(&self->past, &none, vocab, usual_dry, index, &self->penalties) ||
        !array_room(out, self->penalties.count)) {
        return false;
    }
    for (size_t i = 0; i < self->penalties.count; i++) {
        adjustment each = self->penalties.at[i];
        out->at[out->count] =
            (adjustment){each.token, fmaxf(each.delta, -PENALTY_MAX), BY_LOOP, each.detail};
        out->count += !vocab_is(vocab, each.token, REINS_PIECE_SPECIAL);
    }
    return true;
}
