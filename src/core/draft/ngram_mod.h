/* ngram-mod: drafts token by token from a table that sequences may share. */
#ifndef REINS_DRAFT_NGRAM_MOD_H
#define REINS_DRAFT_NGRAM_MOD_H

#include "core/draft/config.h"
#include "core/draft/guess.h"
#include "core/draft/ngram_table.h"
#include "core/repetition/history.h"

/* One sequence's part. Zeroed, it has seen nothing. */
typedef struct {
    bool past_prompt;
    int32_t learnt;      /* tokens that have been put in the table */
    int32_t run;         /* tokens in a row that the table foretold */
    int32_t poor_drafts; /* runs in a row that soon ended in a wrong token */
    int32_t reset_at;    /* `learnt` when this sequence last cleared the table */
} ngram_mod;

/* Puts the newly settled tokens in the table. If that is too full or keeps missing, it starts over
 * with this sequence alone. */
bool ngram_mod_learn(ngram_mod *self, ngram_table *table, const draft_config *config,
                     const history *past, int32_t settled);

/* Writes at most `limit` guesses, and returns how many. */
int32_t ngram_mod_draft(const ngram_table *table, const draft_config *config, const history *past,
                        guess *out, int32_t limit);

#endif
