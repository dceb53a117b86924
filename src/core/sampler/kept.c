#include "core/sampler/kept.h"

#include "core/sampler/rank.h"

#include <math.h>
#include <string.h>

/* Logits kept beyond those that the first draw needed; the fewest kept, since masking the top token
 * lowers min-p's cut by much; and the most that are worth picking out. */
enum { SPARE = 24, LEADING_MIN = 64, LEADING_MAX = 1024 };

/* A value such that the row's logits from there up should serve a retry, or POOL_LOWEST. */
static float floor_for(pool *sampled, const kept_request *request) {
    float reach = sampled->reach;
    pool_reset(sampled);
    if (request->retried || reach == POOL_LOWEST) {
        return POOL_LOWEST;
    }
    int32_t needed = pool_blocks_from(sampled, reach);
    needed = MAX(needed, MIN(request->top_k, LEADING_MAX));
    return needed > LEADING_MAX / 2 ? POOL_LOWEST
                                    : rank_bound(sampled, MAX(needed + SPARE, LEADING_MIN));
}

static bool store_leading(kept_row *row, pool *sampled, const adjustment_list *adjustments) {
    size_t count = (size_t)pool_select(sampled, row->floor, INFINITY);
    row->leading.count = 0;
    if (count > LEADING_MAX || !array_reserve(&row->leading, LEADING_MAX + adjustments->count)) {
        return false;
    }
    /* A bias can lift a token from anywhere, so the biased ones are kept too. */
    for (size_t i = 0; i < count + adjustments->count; i++) {
        reins_token token = i < count ? sampled->slots[i] : adjustments->at[i - count].token;
        row->leading.at[row->leading.count++] = (kept_logit){token, sampled->row[token]};
    }
    return true;
}

static bool store_whole(kept_row *row, const pool *sampled) {
    size_t size = (size_t)sampled->vocab_size * sizeof *row->whole;
    row->floor = POOL_LOWEST;
    row->whole = row->whole ? row->whole : malloc(size);
    return row->whole && memcpy(row->whole, sampled->row, size);
}

void kept_store(kept_logits *self, pool *sampled, const kept_request *request) {
    /* The first free row, so that the few in use stay in the processor's cache. */
    int chosen = KEPT_ROWS;
    for (int i = KEPT_ROWS; i-- > 0;) {
        kept_row *row = &self->rows[i];
        row->in_use &= row->position >= request->released && row->position < request->position;
        chosen = row->in_use ? chosen : i;
    }
    float floor = floor_for(sampled, request);
    if (chosen < KEPT_ROWS) {
        kept_row *row = &self->rows[chosen];
        row->position = request->position;
        row->prefix = request->prefix;
        row->floor = floor;
        row->in_use = (floor > POOL_LOWEST && store_leading(row, sampled, request->adjustments)) ||
                      (chosen < KEPT_WHOLE_ROWS && store_whole(row, sampled));
    }
}

static bool spread_out(kept_logits *self, const kept_row *row, int32_t vocab_size) {
    self->spread = self->spread ? self->spread : malloc((size_t)vocab_size * sizeof *self->spread);
    if (!self->spread) {
        return false;
    }
    for (reins_token token = 0; token < vocab_size; token++) {
        self->spread[token] = -INFINITY;
    }
    for (size_t i = 0; i < row->leading.count; i++) {
        self->spread[row->leading.at[i].token] = row->leading.at[i].logit;
    }
    return true;
}

bool kept_load(kept_logits *self, uint64_t prefix, pool *into) {
    for (const kept_row *row = self->rows; row < self->rows + KEPT_ROWS; row++) {
        bool whole = row->floor == POOL_LOWEST;
        if (row->in_use && row->prefix == prefix &&
            (whole || spread_out(self, row, into->vocab_size))) {
            pool_load(into, whole ? row->whole : self->spread, row->floor);
            return true;
        }
    }
    return false;
}

void kept_free(kept_logits *self) {
    for (int i = 0; i < KEPT_ROWS; i++) {
        array_free(&self->rows[i].leading);
        free(self->rows[i].whole);
    }
    free(self->spread);
}
