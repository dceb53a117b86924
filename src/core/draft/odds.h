/* The chance that a guess is right: a logistic model, which starts from weights fitted to recorded
 * text and takes a gradient step on each settled token. */
#ifndef REINS_DRAFT_ODDS_H
#define REINS_DRAFT_ODDS_H

#include "core/draft/places.h"

enum { ODDS_SIGNS = 12 };

/* What speaks for and against a guess. */
typedef struct {
    float at[ODDS_SIGNS];
} odds_signs;

/* Zeroed, it has learnt nothing. */
typedef struct {
    float shifts[ODDS_SIGNS]; /* from the fitted weights */
} odds_model;

/* Of a token that won a vote. `form` is the recent share of tokens that were guessed. */
odds_signs signs_of_vote(const place_vote *vote, float form);

/* Of the token that comes `done` tokens into an edit which was made `times` before. */
odds_signs signs_of_edit(int32_t times, int32_t done);

/* Strictly between 0 and 1. */
float odds_chance(const odds_model *self, const odds_signs *seen);

void odds_learn(odds_model *self, const odds_signs *seen, bool right);

#endif
