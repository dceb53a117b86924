#include "core/draft/drafter.h"

#include "core/draft/ngram_lookup.h"

#include <assert.h>
#include <string.h>

void drafter_init(drafter *self, const draft_config *config, history *past) {
    *self = (drafter){.config = config, .past = past};
}

void drafter_free(drafter *self) {
    ngram_table_free(&self->own_table);
}

void drafter_share(drafter *self, ngram_table *table) {
    self->shared_table = table;
}

/* Writes at most `limit` guesses. Returns how many, or -1 if memory runs out. */
static int32_t draft_by_type(drafter *self, int32_t settled, guess *out, int32_t limit) {
    const draft_config *config = self->config;
    history *past = self->past;
    ngram_table *table = self->shared_table ? self->shared_table : &self->own_table;
    switch (config->type) {
    case DRAFT_NGRAM_SIMPLE:
    case DRAFT_NGRAM_MAP_K:
    case DRAFT_NGRAM_MAP_K4V:
        return ngram_lookup_index(config, past) ? ngram_lookup_draft(config, past, out, limit) : -1;
    case DRAFT_NGRAM_MOD:
        return ngram_mod_learn(&self->mod, table, config, past, settled)
                   ? ngram_mod_draft(table, config, past, out, limit)
                   : -1;
    case DRAFT_SUFFIX:
    case DRAFT_AUTO:
        return suffix_learn(&self->suffix, config, past, settled)
                   ? suffix_draft(&self->suffix, config, past, out, limit)
                   : -1;
    default:
        return 0;
    }
}

bool drafter_propose(drafter *self, int32_t settled, guess *out, int32_t *count) {
    assert(settled <= history_length(self->past));
    const draft_config *config = self->config;
    guess draft[DRAFT_MAX];
    int32_t limit = MIN(MAX(*count, config->n_min), config->n_max);
    int32_t found = draft_by_type(self, settled, draft, limit);
    *count = found < config->n_min ? 0 : MIN(found, *count);
    if (*count > 0) {
        memcpy(out, draft, (size_t)*count * sizeof *out);
    }
    return found >= 0;
}
