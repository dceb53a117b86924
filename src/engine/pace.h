/* What a forward pass of each size costs, as a multiple of a pass of one token. */
#ifndef REINS_PACE_H
#define REINS_PACE_H

#include "core/draft/config.h"

/* A mean in which old samples fade. */
typedef struct {
    float sum, weight;
} fading_mean;

/* Zeroed, it has measured nothing. */
typedef struct {
    fading_mean single_ms;
    fading_mean head_cost;            /* of one guess by the model's head */
    fading_mean token_cost;           /* over all sizes */
    fading_mean costs[DRAFT_MAX + 1]; /* [n] for n more tokens */
} pace;

/* Of a pass with one job. */
void pace_note(pace *self, int32_t tokens, double ms);

/* Fills `costs[0]` to `costs[count]`, for that many more tokens. The back end's `token_cost` is the
 * estimate until measurements outweigh it. */
void pace_costs(const pace *self, float token_cost, float *costs, int32_t count);

void pace_note_head(pace *self, double ms);
float pace_head_cost(const pace *self);

/* A pass that several jobs share. */
typedef struct {
    int32_t jobs;
    bool splits_uneven; /* as the back end's */
    float guess_cost;   /* of making one token of a draft */
} shared_pass;

/* The same for one of its jobs. A drafted token holds all of them up, so it is weighed against the
 * tokens that they would have written in that time. */
void pace_shared_costs(const pace *self, float token_cost, shared_pass pass, float *costs,
                       int32_t count);

#endif
