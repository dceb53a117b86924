/* The slow, obvious twin of how a grammar and the budget restrict the answer and its tags. */
#ifndef REINS_REFERENCE_GRAMMAR_H
#define REINS_REFERENCE_GRAMMAR_H

#include "core/adjustment.h"
#include "reference_reasoning.h"

/* Masks the logits of the tokens that the grammar rules out next. */
void reference_grammar(const spelling *of, float *logits);

/* Appends the masks that keep the next token from opening a block, or ending inside one. */
void reference_tag_masks(const spelling *of, adjustment_list *out);

/* The first token of a tag that the last token completed, and may not have; or -1. */
int reference_misplaced_tag(const spelling *of);

/* If the last token completed a call's tag that the grammar can't follow: the first token to take
 * back. Else -1. */
int reference_refused_call(const spelling *of);

#endif
