/* ngram-simple, ngram-map-k and ngram-map-k4v: copy what followed an earlier occurrence of the last
 * n tokens.
 *
 * They keep nothing. The history's index is their map, and what was last accepted for an n-gram
 * can be read off the text: it is how far a draft at the latest occurrence would have been right.
 */
#ifndef REINS_DRAFT_NGRAM_LOOKUP_H
#define REINS_DRAFT_NGRAM_LOOKUP_H

#include "core/draft/config.h"
#include "core/draft/guess.h"
#include "core/repetition/history.h"

/* The index is of the last four tokens at most. This many of their occurrences are examined, and
 * this many of the n-gram's are used. */
enum { LOOKUP_EXAMINED_MAX = 128, LOOKUP_USED_MAX = 32 };

/* Brings the index that they need up to date. */
bool ngram_lookup_index(const draft_config *config, history *past);

/* Writes at most `limit` guesses, and returns how many. */
int32_t ngram_lookup_draft(const draft_config *config, const history *past, guess *out,
                           int32_t limit);

#endif
