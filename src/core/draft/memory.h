/* One user's earlier replies, for the drafters of their later ones. Those who share it must not use
 * it at the same time. */
#ifndef REINS_DRAFT_MEMORY_H
#define REINS_DRAFT_MEMORY_H

#include "core/draft/host.h"
#include "core/draft/ngram_table.h"
#include "core/draft/suffix.h"

/* Past MEMORY_TOKENS_MAX the older half is forgotten. Of a long reply only the end is kept. */
enum { MEMORY_TOKENS_MAX = 1 << 16, MEMORY_REPLY_MAX = 1 << 12, MEMORY_RECORDS = 4 };

/* Zeroed, it is empty. */
struct draft_memory {
    history replies; /* each after the end of its prompt */
    suffix_drafter learner;
    struct {
        float hits, misses;
    } records[MEMORY_RECORDS]; /* of the grammar's kinds of guesses */
    ngram_table ngrams;        /* for ngram-mod */
};

/* Adds the reply that follows the first `prompt_length` tokens. If memory runs out, it forgets all.
 */
void draft_memory_add(draft_memory *self, const token_list *tokens, int32_t prompt_length);

/* Writes at most `limit` guesses at what follows `text`, and returns how many. */
int32_t draft_memory_guess(draft_memory *self, const token_list *text, float p_min, guess *out,
                           int32_t limit);

#endif
