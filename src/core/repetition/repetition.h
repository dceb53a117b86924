/* The control that follows the history, and derives every penalty from it. */
#ifndef REINS_REPETITION_H
#define REINS_REPETITION_H

#include "core/repetition/counts.h"
#include "core/repetition/dry.h"
#include "core/repetition/seqrep.h"
#include "core/sampler/order.h"

typedef struct {
    const reins_vocab *vocab;
    const breakers *breakers;
    int32_t prompt_length;
    history past;

    /* Scratch and caches. */
    token_counts counts;
    seqrep fuzzy;
    adjustment_index index;
    adjustment_list lists[PENALTY_SAMPLERS]; /* what repetition_derive found */
} repetition;

/* The struct must stay where it is. */
bool repetition_init(repetition *self, const reins_vocab *vocab, const breakers *breaking,
                     const seqrep_config *config, const reins_token *prompt, int32_t prompt_length);
void repetition_free(repetition *self);

bool repetition_push(repetition *self, reins_token token);
void repetition_rewind(repetition *self, int32_t length);

/* Fills `lists` for the next token. Those of samplers that aren't in `order` stay empty. */
bool repetition_derive(repetition *self, const double settings[SETTING_COUNT],
                       const sampler_order *order);

/* Whether the last token made a repeat of `seqrep_rewind_length`. If so, `*start` is the generated
 * token at which it starts (0 if that is in the prompt), and `*word` the first of its tokens from
 * `released` on that starts a word, or else NO_POSITION. */
typedef struct {
    int32_t start, word;
} long_repeat;

bool repetition_check(repetition *self, int32_t released, long_repeat *found);

/* How many tokens must be held so that a long repeat can be rewound whole. */
static inline int32_t repetition_hold(const repetition *self) {
    return self->fuzzy.config.rewind_length * self->fuzzy.config.merge;
}

#endif
