/* Guesses at the next tokens, from the tokens so far.
 *
 * A drafter has no rewind and is told nothing of what became of its drafts. It learns only from
 * settled tokens, which are never taken back, by checking each against what it would have guessed.
 * So, a shared table apart, a draft depends on the tokens and on how many are settled, but not on
 * how often it was asked for, or on what was taken back in between. */
#ifndef REINS_DRAFT_DRAFTER_H
#define REINS_DRAFT_DRAFTER_H

#include "core/draft/ngram_mod.h"
#include "core/draft/suffix.h"

/* Zeroed, it can be freed. */
typedef struct {
    const draft_config *config;
    history *past;
    ngram_table *shared_table;
    ngram_table own_table;
    ngram_mod mod;
    suffix_drafter suffix;
} drafter;

/* Allocates nothing. `config` and `past` outlive the drafter. */
void drafter_init(drafter *self, const draft_config *config, history *past);
void drafter_free(drafter *self);

/* Gives ngram-mod a table to use in place of its own. Call it before the first proposal. The table
 * outlives the drafter, and those who share it must not propose at the same time. */
void drafter_share(drafter *self, ngram_table *table);

/* Guesses what follows the history. `*count` is the room in `out`, and then the number of guesses.
 * It keeps to n_max and p_min, and drops a draft under n_min before it cuts one to the room.
 *
 * The first `settled` tokens will never change, and `settled` never falls. Those that are settled
 * at the first call count as the prompt. Returns false if memory runs out. */
bool drafter_propose(drafter *self, int32_t settled, guess *out, int32_t *count);

#endif
