/* What the controls do to the logits: a short list of changes, never a pass over the row. */
#ifndef REINS_ADJUSTMENT_H
#define REINS_ADJUSTMENT_H

#include "core/array.h"
#include "reins.h"

/* Far beyond what forces a token, and far below what a sum of floats overflows at. */
#define BIAS_LIMIT 1e12

typedef enum {
    BY_LOGIT_BIAS,
    BY_IGNORE_EOS,
    BY_SCRIPT,
    BY_BAN,
    BY_REASONING,
    BY_GRAMMAR,
    BY_PENALTIES,
    BY_DRY,
    BY_SEQREP,
    BY_RULE,
    BY_LOOP,
    BY_REUSE,
} adjustment_source;

typedef struct {
    reins_token token;
    float delta; /* -INFINITY is a mask, which no other adjustment can lift */
    adjustment_source by;
    int32_t
        detail; /* a line as script_detail gives it, a rule, a token's count, a repeat's length */
} adjustment;

typedef ARRAY(adjustment) adjustment_list;

/* All that the list adds to a token's logit: -INFINITY if it masks it. */
static inline float adjustment_total(const adjustment_list *list, reins_token token) {
    float sum = 0;
    for (size_t i = 0; i < list->count; i++) {
        sum += list->at[i].token == token ? list->at[i].delta : 0;
    }
    return sum;
}

/* Adjustments with at most one for each token, found by token. Any list of them can be emptied, or
 * have entries moved out, without telling the index: a place counts only if it holds the token. */
typedef struct {
    uint32_t *places;
} adjustment_index;

static inline bool adjustment_index_ready(adjustment_index *self, int32_t vocab_size) {
    self->places = self->places ? self->places : calloc((size_t)vocab_size, sizeof *self->places);
    return self->places != NULL;
}

/* The token's entry among those from `first` on, or NULL. */
static inline adjustment *adjustment_find(const adjustment_index *self, const adjustment_list *list,
                                          size_t first, reins_token token) {
    size_t place = self->places[token];
    return place >= first && place < list->count && list->at[place].token == token
               ? &list->at[place]
               : NULL;
}

static inline bool adjustment_add(adjustment_index *self, adjustment_list *list, adjustment added) {
    self->places[added.token] = (uint32_t)list->count;
    return array_push(list, added);
}

#endif
