/* The earlier places from which the text could go on, and their vote on the next token.
 *
 * A place matches if the tokens before it are the text's last ones. It resumes if it lies just
 * ahead of where the last long copy broke off, which is where an edited text usually goes on:
 *
 *     source   for row in rows : \n ...
 *                         ^ trail.source
 *     text     for row in orders
 *                         ^ trail.at       `:` resumes, though nothing matches before it
 */
#ifndef REINS_DRAFT_PLACES_H
#define REINS_DRAFT_PLACES_H

#include "core/draft/guess.h"
#include "core/repetition/history.h"

enum { PLACES_MAX = 32, MATCH_MAX = 32, NEARNESS_MAX = 5 };

/* The last copy had reached `source` when the text had `at` tokens. Zeroed, there was none. */
typedef struct {
    int32_t source, at;
} copy_trail;

typedef struct {
    int32_t next;     /* the position of the token that it votes for */
    int32_t match;    /* at most MATCH_MAX */
    int32_t nearness; /* to the trail, as tokens of match that it is worth; 0 unless it resumes */
} draft_place;

typedef struct {
    draft_place at[PLACES_MAX];
    int32_t count;
} place_list;

typedef struct {
    reins_token token;
    draft_place leader; /* the weightiest that voted for it */
    int32_t voters;
    float share; /* of the weight of all votes */
} place_vote;

/* Brings the index that the next two need up to date. */
bool places_index(history *past);

/* Finds the places for the first `length` tokens, in bounded time. */
void places_find(place_list *self, const history *past, int32_t length, copy_trail last);

/* Finds only those with the longest match. */
void places_find_longest(place_list *self, const history *past, int32_t length);

/* There must be a place. `draft` holds what has been guessed after the history. */
place_vote places_vote(const place_list *self, const history *past, const guess *draft);

/* Keeps those that vote for `token`, and moves them past it. */
void places_follow(place_list *self, const history *past, const guess *draft, reins_token token);

/* The trail once the text has `length` tokens, given the places that followed the last one. */
copy_trail places_trail(const place_list *self, int32_t length, copy_trail last);

#endif
