#include "core/repetition/dry.h"

#include <float.h>
#include <math.h>

typedef struct {
    history *past;
    int32_t first; /* of the window */
    int32_t shortest, longest;
    adjustment_index *index;
    adjustment_list *out;
} dry_search;

/* Notes the repeat that ends at `end`, if it is the longest yet for the token after it. */
static bool consider(const dry_search *self, int32_t end) {
    const reins_token *earlier = self->past->tokens.at + end;
    const reins_token *last = array_last(&self->past->tokens);
    adjustment *known = adjustment_find(self->index, self->out, 0, earlier[1]);
    int32_t needed = known ? known->detail + 1 : self->shortest;
    int32_t room = MIN(self->longest, end - self->first + 1);
    /* The far end first: that is where a repeat of no use most likely differs. */
    if (needed > room || (needed > 0 && earlier[1 - needed] != last[1 - needed])) {
        return true;
    }
    int32_t length = 0;
    while (length < room && earlier[-length] == last[-length]) {
        length++;
    }
    if (known) {
        known->detail = MAX(known->detail, length);
    }
    return known || length < needed ||
           adjustment_add(self->index, self->out, (adjustment){earlier[1], 0, BY_DRY, length});
}

static bool find_repeats(const dry_search *self) {
    int32_t gram = history_gram_for(self->shortest);
    if (!history_index(self->past, gram)) {
        return false;
    }
    history_search search = history_find(self->past, gram, history_length(self->past) - 1,
                                         self->first, self->longest + 1);
    for (int32_t end; (end = history_next(&search)) != NO_POSITION;) {
        if (!consider(self, end)) {
            return false;
        }
    }
    return true;
}

bool dry_penalties(history *past, const breakers *breaking, const reins_vocab *vocab,
                   const double settings[SETTING_COUNT], adjustment_index *index,
                   adjustment_list *out) {
    float multiplier = (float)settings[OPT_dry_multiplier];
    float base = (float)settings[OPT_dry_base];
    int32_t allowed = (int32_t)settings[OPT_dry_allowed_length];
    int32_t first = history_window(past, (int32_t)settings[OPT_dry_penalty_last_n]);
    int32_t count = history_length(past) - first;
    if (multiplier == 0 || base < 1 || count <= allowed) {
        return true;
    }
    int32_t recent = MIN(count, DRY_LENGTH_MAX + BREAKER_TAIL_MAX + 1);
    int32_t unbroken =
        breakers_distance(breaking, vocab, past->tokens.at + history_length(past) - recent, recent);
    dry_search search = {past, first, allowed, MIN(unbroken, DRY_LENGTH_MAX), index, out};
    if (unbroken >= allowed &&
        (!adjustment_index_ready(index, vocab->count) || !find_repeats(&search))) {
        return false;
    }

    float shortest_penalty = -multiplier;
    size_t kept = 0;
    for (size_t i = 0; i < out->count; i++) {
        adjustment repeat = out->at[i];
        float excess = (float)(repeat.detail - allowed);
        repeat.delta =
            excess == 0 ? shortest_penalty : fmaxf(-multiplier * powf(base, excess), -FLT_MAX);
        out->at[kept] = repeat;
        kept += !breakers_within(breaking, vocab, repeat.token);
    }
    out->count = kept;
    return true;
}
