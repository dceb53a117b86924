#include "core/allow/cursor.h"

#include <math.h>
#include <string.h>

bool allow_cursor_init(allow_cursor *self, const allow_rules *rules, const reins_vocab *vocab) {
    *self = (allow_cursor){.rules = rules, .vocab = vocab};
    return rules->stage_count == 0 ||
           array_push(&self->places, (allow_place){.node = AUTOMATON_ROOT});
}

void allow_cursor_free(allow_cursor *self) {
    array_free(&self->places);
}

static void seek_keyword(const automaton *keywords, allow_place *place, uint8_t byte) {
    place->node = automaton_step(keywords, place->node, byte);
    int32_t wanted = keywords->words[place->found].first;
    int32_t word = keywords->nodes[place->node].word;
    while (word != NO_WORD && word != wanted) {
        word = keywords->words[word].shorter;
    }
    if (word == wanted) {
        place->found++;
        place->node = AUTOMATON_ROOT;
    }
}

bool allow_cursor_push(allow_cursor *self, const token_list *tokens) {
    const allow_rules *rules = self->rules;
    if (rules->stage_count == 0) {
        return true;
    }
    allow_place place = *array_last(&self->places);
    slice text = vocab_text(self->vocab, *array_last(tokens));
    bool seeks = tokens->count > (size_t)rules->delay;
    for (size_t i = 0; i < text.size; i++) {
        int32_t finished[2];
        utf8_feed(&place.pending, (uint8_t)text.bytes[i], finished);
        if (seeks && place.found + 1 < rules->stage_count) {
            seek_keyword(&rules->keywords, &place, (uint8_t)text.bytes[i]);
        }
    }
    place.stage = place.pending.count == 0 ? place.found : place.stage;
    return array_push(&self->places, place);
}

void allow_cursor_rewind(allow_cursor *self, int32_t length) {
    self->places.count = MIN(self->places.count, (size_t)length + 1);
}

int32_t allow_cursor_stage(const allow_cursor *self) {
    return self->places.count > 0 ? array_last(&self->places)->stage : 0;
}

/* NULL if it restricts nothing. */
static const allow_stage *stage_in_force(const allow_cursor *self) {
    if (self->places.count == 0) {
        return NULL;
    }
    const allow_stage *stage = &self->rules->stages[allow_cursor_stage(self)];
    return stage->biases ? stage : NULL;
}

bool allow_cursor_active(const allow_cursor *self) {
    return stage_in_force(self) != NULL;
}

float allow_cursor_ceiling(const allow_cursor *self) {
    const allow_stage *stage = stage_in_force(self);
    return stage ? MAX(stage->characters.top, 0) : 0;
}

float allow_cursor_bias(const allow_cursor *self, reins_token token) {
    const allow_stage *stage = stage_in_force(self);
    if (!stage) {
        return 0;
    }
    utf8_decoder pending = array_last(&self->places)->pending;
    if (pending.count == 0) {
        return stage->biases[token];
    }
    return allow_can_carry(self->vocab, token)
               ? alphabet_judge(&stage->characters, pending, vocab_text(self->vocab, token),
                                self->rules->listed[token])
               : -INFINITY;
}

/* Inside a character, only the carriers have to be judged. */
static void apply_inside(const allow_cursor *self, const float *row, float *out) {
    const token_list *carriers = &self->rules->carriers;
    reins_token token = 0;
    for (size_t i = 0; i <= carriers->count; i++, token++) {
        reins_token carrier = i < carriers->count ? carriers->at[i] : self->vocab->count;
        for (; token < carrier; token++) {
            out[token] = row[token] - INFINITY; /* keeps a NaN for the sampler to report */
        }
        if (i < carriers->count) {
            out[token] = row[token] + allow_cursor_bias(self, token);
        }
    }
}

void allow_cursor_apply(const allow_cursor *self, const float *row, float *out) {
    const allow_stage *stage = stage_in_force(self);
    size_t count = (size_t)self->vocab->count;
    if (!stage) {
        memmove(out, row, count * sizeof *out);
    } else if (array_last(&self->places)->pending.count > 0) {
        apply_inside(self, row, out);
    } else {
        for (size_t token = 0; token < count; token++) {
            out[token] = row[token] + stage->biases[token];
        }
    }
}
