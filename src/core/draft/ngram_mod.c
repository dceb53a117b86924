#include "core/draft/ngram_mod.h"

#include "core/random.h"

enum {
    /* As in llama.cpp, five drafts in a row with under a quarter accepted reset the table. */
    POOR_DRAFTS_MAX = 5,
    POOR_SHARE = 4,
    /* A reset is followed by learning the history again, up to this many tokens. It waits until
     * that comes to no more than RELEARNT_PER_TOKEN for each token since the last one. */
    RELEARNT_MAX = NGRAM_TABLE_FULL / 2,
    RELEARNT_PER_TOKEN = 64,
};

/* The last n tokens as the digits of a number, modulo 2^64. */
typedef struct {
    uint64_t sum, dropped_weight;
    int32_t n;
} window;

static const uint64_t BASE = 0x9E3779B97F4A7C15U;

static window window_before(const reins_token *tokens, int32_t end, int32_t n) {
    window self = {0, 1, n};
    for (int32_t at = end - n; at < end; at++) {
        self.sum = self.sum * BASE + (uint32_t)tokens[at];
        self.dropped_weight *= BASE;
    }
    return self;
}

static void window_slide(window *self, reins_token dropped, reins_token added) {
    self->sum = self->sum * BASE + (uint32_t)added - self->dropped_weight * (uint32_t)dropped;
}

/* Sequences with different n can share a table. */
static uint64_t window_hash(const window *self) {
    return random_at(self->sum, (uint64_t)self->n << 32);
}

static void put_all(ngram_table *table, const reins_token *tokens, int32_t end, int32_t n) {
    int32_t first = MAX(n, end - RELEARNT_MAX);
    if (first >= end) {
        return;
    }
    window last = window_before(tokens, first, n);
    for (int32_t at = first; at < end; at++) {
        ngram_table_put(table, window_hash(&last), tokens[at]);
        window_slide(&last, tokens[at - n], tokens[at]);
    }
}

static void keep_score(ngram_mod *self, reins_token foretold, reins_token token, int32_t n_max) {
    if (foretold != token) {
        self->poor_drafts += foretold != REINS_NO_TOKEN && self->run * POOR_SHARE < n_max;
        self->run = 0;
    } else if (self->run * POOR_SHARE < n_max && ++self->run * POOR_SHARE >= n_max) {
        self->poor_drafts = 0;
    }
}

static bool keeps_missing(const ngram_mod *self) {
    return self->poor_drafts >= POOR_DRAFTS_MAX &&
           self->learnt - self->reset_at >= MIN(self->learnt, RELEARNT_MAX) / RELEARNT_PER_TOKEN;
}

bool ngram_mod_learn(ngram_mod *self, ngram_table *table, const draft_config *config,
                     const history *past, int32_t settled) {
    const reins_token *tokens = past->tokens.at;
    int32_t n = config->ngram_size_n;
    if (!ngram_table_open(table)) {
        return false;
    }
    if (!self->past_prompt) {
        if (table->used + MIN(settled, RELEARNT_MAX) > NGRAM_TABLE_FULL) {
            ngram_table_clear(table);
        }
        put_all(table, tokens, settled, n);
        *self = (ngram_mod){.past_prompt = true, .learnt = MAX(settled, n), .reset_at = settled};
    }
    while (self->learnt < settled) {
        window last = window_before(tokens, self->learnt, n);
        reins_token token = tokens[self->learnt++];
        keep_score(self, ngram_table_get(table, window_hash(&last)), token, config->n_max);
        ngram_table_put(table, window_hash(&last), token);
        if (table->used > NGRAM_TABLE_FULL || keeps_missing(self)) {
            ngram_table_clear(table);
            put_all(table, tokens, self->learnt, n);
            self->poor_drafts = 0;
            self->reset_at = self->learnt;
        }
    }
    return true;
}

int32_t ngram_mod_draft(const ngram_table *table, const draft_config *config, const history *past,
                        guess *out, int32_t limit) {
    const reins_token *tokens = past->tokens.at;
    int32_t length = history_length(past);
    int32_t n = config->ngram_size_n;
    if (length < n) {
        return 0;
    }
    window last = window_before(tokens, length, n);
    int32_t count = 0;
    for (; count < limit; count++) {
        reins_token token = ngram_table_get(table, window_hash(&last));
        if (token == REINS_NO_TOKEN) {
            break;
        }
        out[count] = (guess){token, 1};
        window_slide(&last, token_or_guess(tokens, length, out, length + count - n), token);
    }
    return count;
}
