#include "core/draft/ngram_lookup.h"

#include <string.h>

/* ngram-map-k4v's continuations for one n-gram, and the factor by which one must outnumber the
 * others together. */
enum { VALUES_MAX = 4, CLEAR_LEAD = 2 };

/* Where the text goes on after each earlier occurrence, newest first. */
typedef struct {
    int32_t at[LOOKUP_USED_MAX];
    int32_t count;
} sequels;

bool ngram_lookup_index(const draft_config *config, history *past) {
    return history_index(past, history_gram_for(config->ngram_size_n));
}

static void find_sequels(const draft_config *config, const history *past, int32_t wanted,
                         sequels *found) {
    int32_t n = config->ngram_size_n;
    int32_t gram = history_gram_for(n);
    int32_t length = history_length(past);
    const reins_token *tokens = past->tokens.at;
    history_search search = history_find(past, gram, length - 1, n - gram, DRAFT_MAX);
    found->count = 0;
    for (int32_t examined = 0; examined < LOOKUP_EXAMINED_MAX && found->count < wanted;
         examined++) {
        int32_t end = history_next(&search);
        if (end == NO_POSITION) {
            break;
        }
        if (memcmp(tokens + end + 1 - n, tokens + length - n, (size_t)n * sizeof *tokens) == 0) {
            found->at[found->count++] = end + 1;
        }
    }
}

/* How many of the m tokens from `earlier` on would have been accepted at `later`. If none is wrong
 * before the history ends, all. */
static int32_t accepted(const history *past, int32_t earlier, int32_t later, int32_t m) {
    int32_t known = MIN(m, history_length(past) - later);
    for (int32_t i = 0; i < known; i++) {
        if (past->tokens.at[earlier + i] != past->tokens.at[later + i]) {
            return i;
        }
    }
    return m;
}

/* The latest instance of the continuation that clearly leads, or NO_POSITION. */
static int32_t clear_leader(const history *past, const sequels *found, int32_t m) {
    int32_t values[VALUES_MAX] = {0};
    int32_t counts[VALUES_MAX] = {0};
    int32_t best = 0;
    int32_t total = 0;
    for (int32_t i = 0; i < found->count; i++) {
        int32_t v = 0;
        while (v < VALUES_MAX && counts[v] > 0 && accepted(past, found->at[i], values[v], m) < m) {
            v++;
        }
        if (v < VALUES_MAX) {
            values[v] = MAX(values[v], found->at[i]);
            counts[v]++;
            total++;
            best = counts[v] > counts[best] ? v : best;
        }
    }
    return counts[best] >= CLEAR_LEAD * (total - counts[best]) ? values[best] : NO_POSITION;
}

int32_t ngram_lookup_draft(const draft_config *config, const history *past, guess *out,
                           int32_t limit) {
    int32_t wanted = config->type == DRAFT_NGRAM_MAP_K4V ? LOOKUP_USED_MAX
                     : config->type == DRAFT_NGRAM_MAP_K ? MAX(config->ngram_min_hits, 2)
                                                         : config->ngram_min_hits;
    sequels found;
    find_sequels(config, past, wanted, &found);
    if (found.count == 0 || found.count < config->ngram_min_hits) {
        return 0;
    }
    int32_t from = found.at[0];
    int32_t size = config->ngram_size_m;
    if (config->type == DRAFT_NGRAM_MAP_K && found.count > 1) {
        size = accepted(past, found.at[1], from, size);
    } else if (config->type == DRAFT_NGRAM_MAP_K4V) {
        from = clear_leader(past, &found, size);
        size = from == NO_POSITION ? 0 : accepted(past, from, found.at[0], size);
    }
    size = MIN(size, limit);
    for (int32_t i = 0; i < size; i++) {
        out[i] = (guess){token_or_guess(past->tokens.at, history_length(past), out, from + i), 1};
    }
    return size;
}
