/* The trial text is one token and then another three times: x y y y. After each way back the model
 * reads a `y` again, and only its state can tell it which of the three that is. */
#include "engine/llama/probe.h"

#include "core/error.h"

#include <string.h>

enum { LENGTH = 1 + PROBE_BATCH, LATER_SLOT = CHECKPOINT_DRAFT + 1 };

/* Another batch size may move the logits a little. As a squared distance, they may move this share
 * of the way to those of a neighbouring position. */
static const double TOLERANCE = 1.0 / 16;

typedef struct {
    backend *model;
    float *first, *again; /* rows of logits by position: of the first reading, and of a later one */
    reins_error *error;
} trial;

static float *row_of(const trial *self, float *rows, int32_t position) {
    return rows + (size_t)position * (size_t)self->model->vocab->count;
}

static reins_status read_text(const trial *self, int32_t from, int32_t to, float *rows) {
    backend *model = self->model;
    int32_t tokens = model->vocab->count;
    while (from < to) {
        batch_entry batch[PROBE_BATCH];
        int32_t size = MIN(to - from, model->batch_size);
        for (int32_t i = 0; i < size; i++) {
            batch[i] = (batch_entry){from + i == 0 ? tokens / 3 : tokens / 2, from + i, 0, true};
        }
        TRY(model->decode(model, batch, size, self->error));
        for (int32_t i = 0; i < size; i++) {
            memcpy(row_of(self, rows, from++), model->logits(model, i),
                   (size_t)tokens * sizeof *rows);
        }
    }
    return REINS_OK;
}

/* Squared. Tokens that both rows mask count for nothing, and a NaN spreads to the sum. */
static double distance(const trial *self, const float *a, const float *b) {
    double sum = 0;
    for (reins_token token = 0; token < self->model->vocab->count; token++) {
        double gap = a[token] == b[token] ? 0 : (double)a[token] - (double)b[token];
        sum += gap * gap;
    }
    return sum;
}

/* Whether the model, taken back to `length` tokens, goes on as it first did. */
static reins_status goes_on_alike(const trial *self, int32_t length, bool *alike) {
    TRY(read_text(self, length, length + 1, self->again));
    const float *expected = row_of(self, self->first, length);
    double moved = distance(self, expected, row_of(self, self->again, length));
    *alike = true;
    for (int32_t other = 1; other < LENGTH; other++) {
        double apart = distance(self, expected, row_of(self, self->first, other));
        *alike &= other == length || moved <= apart * TOLERANCE;
    }
    return REINS_OK;
}

static reins_status try_both(const trial *self, abilities *found) {
    backend *model = self->model;
    TRY(read_text(self, 0, 1, self->first));
    bool saved = model->save(model, 0, CHECKPOINT_DRAFT);
    TRY(read_text(self, 1, LENGTH, self->first));
    /* One slot must not disturb another. */
    saved = saved && model->save(model, 0, LATER_SLOT);
    if (model->free_depth > 0 && model->truncate(model, 0, 2)) {
        TRY(goes_on_alike(self, 2, &found->truncates));
    }
    if (saved && model->restore(model, 0, CHECKPOINT_DRAFT, 1)) {
        TRY(goes_on_alike(self, 1, &found->restores));
    }
    return REINS_OK;
}

reins_status probe_run(backend *model, abilities *found, reins_error *error) {
    size_t count = (size_t)LENGTH * (size_t)model->vocab->count;
    float *rows = malloc(2 * count * sizeof *rows);
    if (!rows) {
        return error_memory(error);
    }
    *found = (abilities){0};
    reins_status status = try_both(&(trial){model, rows, rows + count, error}, found);
    model->truncate(model, 0, 0);
    free(rows);
    return status;
}
