/* Seqrep: finds earlier passages that are nearly the same as the history's end. docs/repetition.md
 * has the definition. */
#ifndef REINS_SEQREP_H
#define REINS_SEQREP_H

#include "core/adjustment.h"
#include "core/options.h"
#include "core/repetition/history.h"

typedef struct {
    int32_t min_length, max_length, rewind_length;
    int32_t tolerance, merge;
    int32_t last_n;
} seqrep_config;

reins_status seqrep_configure(seqrep_config *config, const reins_options *options,
                              reins_error *error);

/* Zeroed but for the first three, it is ready. */
typedef struct {
    seqrep_config config;
    const reins_vocab *vocab;
    history *past;
    ARRAY(uint64_t) tried; /* scratch: a bit for each position */
} seqrep;

void seqrep_free(seqrep *self);

/* Fills an empty list. */
bool seqrep_penalties(seqrep *self, const double settings[SETTING_COUNT], adjustment_index *index,
                      adjustment_list *out);

/* Finds where a repeat of `rewind_length` that the last token continues starts, or NO_POSITION.
 * For a history of words, `vocab` is NULL. */
bool seqrep_long_repeat(seqrep *self, int32_t *start);

/* Whether `token` goes on with a word, or a character, that `previous` ends in. */
bool continues_word(const reins_vocab *vocab, reins_token previous, reins_token token);

#endif
