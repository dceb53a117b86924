#include "core/repetition/counts.h"

static bool count_in(token_counts *self, reins_token token) {
    adjustment *known = adjustment_find(&self->index, &self->tokens, 0, token);
    if (known) {
        known->detail++;
        return true;
    }
    return adjustment_add(&self->index, &self->tokens, (adjustment){token, 0, BY_PENALTIES, 1});
}

static void count_out(token_counts *self, reins_token token) {
    uint32_t place = self->index.places[token];
    if (--self->tokens.at[place].detail == 0) {
        self->tokens.at[place] = self->tokens.at[--self->tokens.count];
        self->index.places[self->tokens.at[place].token] = place;
    }
}

bool token_counts_move(token_counts *self, const history *of, int32_t vocab_size, int32_t start,
                       int32_t end) {
    const reins_token *tokens = of->tokens.at;
    if (MAX(start, self->start) >= MIN(end, self->end)) {
        self->start = self->end = start;
        self->tokens.count = 0;
    }
    if (start < end && !adjustment_index_ready(&self->index, vocab_size)) {
        return false;
    }
    while (self->start < start) {
        count_out(self, tokens[self->start++]);
    }
    while (self->end > end) {
        count_out(self, tokens[--self->end]);
    }
    while (self->start > start && count_in(self, tokens[self->start - 1])) {
        self->start--;
    }
    while (self->end < end && count_in(self, tokens[self->end])) {
        self->end++;
    }
    return self->start == start && self->end == end;
}

void token_counts_free(token_counts *self) {
    array_free(&self->tokens);
    free(self->index.places);
}
