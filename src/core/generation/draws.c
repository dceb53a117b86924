#include "core/generation/draws.h"

#include "core/sampler/rank.h"

#include <math.h>

bool draw_log_add(draw_log *self, int32_t position, feedback learnt, const choice_list *choices) {
    if (!array_room(&self->records, 1) || !array_room(&self->choices, choices->count)) {
        return false;
    }
    for (size_t i = 0; i < choices->count; i++) {
        self->choices.at[self->choices.count++] = choices->at[i];
    }
    self->records.at[self->records.count++] = (draw_record){position, learnt, self->choices.count};
    return true;
}

void draw_log_rewind(draw_log *self, int32_t length) {
    while (self->records.count > 0 && array_last(&self->records)->position >= length) {
        self->records.count--;
    }
    self->choices.count = self->records.count > 0 ? array_last(&self->records)->choices_end : 0;
}

void draw_log_free(draw_log *self) {
    array_free(&self->records);
    array_free(&self->choices);
}

feedback draw_log_learnt(const draw_log *self) {
    return self->records.count > 0 ? array_last(&self->records)->learnt : (feedback){0};
}

static int compare_position(const void *position, const void *record) {
    return *(const int32_t *)position - ((const draw_record *)record)->position;
}

const reins_choice *draw_log_choices(const draw_log *self, int32_t position, int32_t *count) {
    const draw_record *record = self->records.count == 0 || position < 0
                                    ? NULL
                                    : bsearch(&position, self->records.at, self->records.count,
                                              sizeof *record, compare_position);
    size_t start = record && record > self->records.at ? record[-1].choices_end : 0;
    *count = record ? (int32_t)(record->choices_end - start) : 0;
    return *count > 0 ? self->choices.at + start : NULL;
}

bool choices_list(choice_list *out, pool *from, int32_t count, softmax *of) {
    if (!array_reserve(out, (size_t)count + 1)) {
        return false;
    }
    *of = mass_softmax(from);
    int32_t ranked = rank_between(from, rank_bound(from, count), INFINITY);
    out->count = 1;
    for (int32_t place = 0; place < MIN(ranked, count); place++) {
        out->at[out->count++] = (reins_choice){pool_token(from, rank_slot(from, place)),
                                               (float)mass_logprob(of, rank_value(from, place))};
    }
    return true;
}
