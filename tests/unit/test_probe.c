/* The probe believes what a model does, not what it reports. */
#include "core/error.h"
#include "engine/llama/probe.h"
#include "support/testing.h"

#include <math.h>

enum { WIDTH = END_TOKEN + 1 };

typedef enum { WORKS, REFUSES, DOES_NOTHING, GOES_ASTRAY, SHARES_SLOTS } behaviour;

/* A recurrent model, whose state is how many tokens it believes that it has read. */
typedef struct {
    backend table;
    behaviour on_truncate, on_restore;
    float noise; /* added by batches of more than one token */
    int fails_at;
    int32_t state, saved[CHECKPOINTS];
    int passes;
    float rows[PROBE_BATCH][WIDTH];
} counter;

static reins_status decode(backend *table, const batch_entry *batch, int32_t count,
                           reins_error *error) {
    counter *self = (counter *)table;
    must(count > 0 && count <= MIN(table->batch_size, PROBE_BATCH));
    if (++self->passes == self->fails_at) {
        return error_failed(error, "interrupted");
    }
    for (int32_t i = 0; i < count; i++) {
        dice from = {(uint64_t)self->state++ * WIDTH + (uint64_t)batch[i].token, 0};
        for (int token = 0; token < WIDTH; token++) {
            self->rows[i][token] = (float)roll_normal(&from) + (count > 1 ? self->noise : 0);
        }
        self->rows[i][0] = -INFINITY;
    }
    return REINS_OK;
}

static const float *logits(backend *table, int32_t index) {
    return ((counter *)table)->rows[index];
}

static bool go_to(counter *self, behaviour how, int32_t state) {
    self->state = how == DOES_NOTHING ? self->state : how == GOES_ASTRAY ? 100 : state;
    return how != REFUSES;
}

static bool truncate_to(backend *table, int32_t sequence, int32_t length) {
    counter *self = (counter *)table;
    must(sequence == 0 && (length == 0 || table->free_depth > 0));
    return go_to(self, length == 0 ? WORKS : self->on_truncate, length);
}

static bool save(backend *table, int32_t sequence, int slot) {
    counter *self = (counter *)table;
    must(sequence == 0);
    self->saved[self->on_restore == SHARES_SLOTS ? 0 : slot] = self->state;
    return true;
}

static bool restore(backend *table, int32_t sequence, int slot, int32_t length) {
    counter *self = (counter *)table;
    must(sequence == 0 && length > 0);
    return go_to(self, self->on_restore, self->saved[slot]);
}

static counter counter_of(const reins_vocab *vocab) {
    return (counter){.table = {.vocab = vocab,
                               .batch_size = 8,
                               .free_depth = 4,
                               .decode = decode,
                               .logits = logits,
                               .truncate = truncate_to,
                               .save = save,
                               .restore = restore}};
}

static void expect(counter *model, bool truncates, bool restores) {
    abilities found;
    must(probe_run(&model->table, &found, NULL) == REINS_OK);
    require(found.truncates == truncates && found.restores == restores, "behaviours %d and %d",
            model->on_truncate, model->on_restore);
    assert_int_equal(model->state, 0);
}

static void each_way_back_is_judged_by_itself(void **vocab) {
    for (behaviour on_truncate = WORKS; on_truncate <= GOES_ASTRAY; on_truncate++) {
        for (behaviour on_restore = WORKS; on_restore <= SHARES_SLOTS; on_restore++) {
            counter model = counter_of(*vocab);
            model.on_truncate = on_truncate;
            model.on_restore = on_restore;
            expect(&model, on_truncate == WORKS, on_restore == WORKS);
            assert_true(model.passes <= 4);
        }
    }
}

static void truncation_is_tried_only_where_it_is_promised(void **vocab) {
    counter model = counter_of(*vocab);
    model.table.free_depth = 0;
    expect(&model, false, true);
}

static void batches_may_move_the_logits_a_little(void **vocab) {
    counter model = counter_of(*vocab);
    model.noise = 0.1f;
    expect(&model, true, true);
}

static void batches_may_be_of_one_token(void **vocab) {
    counter model = counter_of(*vocab);
    model.table.batch_size = 1;
    expect(&model, true, true);
}

static void nan_proves_nothing(void **vocab) {
    counter model = counter_of(*vocab);
    model.noise = NAN;
    expect(&model, false, false);
}

static void a_failed_pass_is_an_error(void **vocab) {
    for (int pass = 1; pass <= 4; pass++) {
        counter model = counter_of(*vocab);
        model.fails_at = pass;
        reins_error error;
        assert_int_equal(probe_run(&model.table, &(abilities){0}, &error), REINS_ERROR_FAILED);
        assert_string_equal(error.message, "interrupted");
        assert_int_equal(model.state, 0);
    }
}

static int set_up(void **vocab) {
    reins_vocab *bytes = vocab_of_words("");
    must(bytes->count == WIDTH);
    *vocab = bytes;
    return 0;
}

static int tear_down(void **vocab) {
    reins_vocab_free(*vocab);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_back_is_judged_by_itself),
        cmocka_unit_test(truncation_is_tried_only_where_it_is_promised),
        cmocka_unit_test(batches_may_move_the_logits_a_little),
        cmocka_unit_test(batches_may_be_of_one_token),
        cmocka_unit_test(nan_proves_nothing),
        cmocka_unit_test(a_failed_pass_is_an_error),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
