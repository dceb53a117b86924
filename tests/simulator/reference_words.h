/* The slow, obvious twin of the loop guard and the bans on reuse: it reads the reply's words anew
 * for every question, and keeps nothing but the record.
 *
 * The real reader cuts the words, and the real finders search them. Both have tests of their own in
 * tests/unit. No world is long enough for a runaway. */
#ifndef REINS_REFERENCE_WORDS_H
#define REINS_REFERENCE_WORDS_H

#include "reference_verdict.h"

/* Appends the masks of the bans on reuse, and the guard's penalties. */
void reference_word_biases(const spelling *of, const record_view *record, adjustment_list *out);

/* With a `cut`, as if the text ended there. */
ruling reference_reuse(const spelling *of, const record_view *record, const token_place *cut);

ruling reference_loop(const spelling *of, const record_view *record);
int reference_held_by_words(const spelling *of, const record_view *record);

#endif
