/* Finds the phrases that a corpus's model overuses. docs/reference/phrases.md has the definition.
 */
#ifndef REINS_PHRASES_COUNTING_H
#define REINS_PHRASES_COUNTING_H

#include "cli/phrases/corpus.h"

enum { PHRASE_REPLIES_MIN = 3 };

typedef struct {
    uint32_t first, end; /* its places in the corpus, as a range of `places` */
    uint32_t place;      /* the first of them */
    uint32_t length;     /* in units */
    uint32_t replies;    /* that hold it */
    bool is_opening;     /* most of those start with it */
    double score;
} phrase;

/* Zeroed, it is empty. */
typedef struct {
    uint32_t *places;
    ARRAY(phrase) phrases; /* the best first */
} phrase_ranking;

/* Ranks at most `most`, of which none is mostly found as a part of a better one. Returns false if
 * memory runs out. It is to be freed either way. */
bool phrases_rank(const corpus *text, size_t most, phrase_ranking *out);
void phrase_ranking_free(phrase_ranking *self);

#endif
