#include "core/draft/memory.h"

/* Only the places with the longest match vote. Edits are followed within a text, not across texts.
 */
static const draft_config LONGEST_MATCH = {.type = DRAFT_SUFFIX};

draft_memory *draft_memory_new(void) {
    return calloc(1, sizeof(draft_memory));
}

void draft_memory_free(draft_memory *self) {
    if (self) {
        history_free(&self->replies);
        ngram_table_free(&self->ngrams);
        free(self);
    }
}

static bool append_from(history *to, const token_list *tokens, int32_t first) {
    bool fits = true;
    for (size_t at = (size_t)MAX(first, 0); fits && at < tokens->count; at++) {
        fits = history_push(to, tokens->at[at]);
    }
    return fits;
}

static bool forget_older_half(draft_memory *self) {
    history whole = self->replies;
    self->replies = (history){0};
    bool fits = append_from(&self->replies, &whole.tokens, history_length(&whole) / 2);
    history_free(&whole);
    return fits;
}

void draft_memory_add(draft_memory *self, const token_list *tokens, int32_t prompt_length) {
    int32_t start = MAX(prompt_length, (int32_t)tokens->count - MEMORY_REPLY_MAX);
    int32_t reply_length = (int32_t)tokens->count - start;
    bool is_full = history_length(&self->replies) + MATCH_MAX + reply_length > MEMORY_TOKENS_MAX;
    bool fits = (!is_full || forget_older_half(self)) &&
                append_from(&self->replies, tokens, start - MATCH_MAX);
    /* The odds learn from how well the earlier replies would have foretold this one. */
    int32_t length = history_length(&self->replies);
    self->learner.past_prompt = true;
    self->learner.learnt = length - reply_length;
    if (!fits || !suffix_learn(&self->learner, &LONGEST_MATCH, &self->replies, length)) {
        history_free(&self->replies);
        self->replies = (history){0};
    }
}

/* The text's end is put after the replies for a moment, so that their index can find its like. */
int32_t draft_memory_guess(draft_memory *self, const token_list *text, float p_min, guess *out,
                           int32_t limit) {
    int32_t length = history_length(&self->replies);
    if (length == 0) {
        return 0;
    }
    draft_config config = LONGEST_MATCH;
    config.p_min = p_min;
    bool fits = append_from(&self->replies, text, (int32_t)text->count - MATCH_MAX) &&
                places_index(&self->replies);
    int32_t count = fits ? suffix_draft(&self->learner, &config, &self->replies, out, limit) : 0;
    history_rewind(&self->replies, length);
    return count;
}
