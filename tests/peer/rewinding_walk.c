/* The back end on libllama keeps the promises of backend.h: after any mix of batches, truncations,
 * saves, restores and copies, the logits are those of a model that never took a token back.
 *
 *     rewinding_walk MODEL [OPTION=VALUE]...
 *
 * The model must be a tiny one with an exact cache. It prints its counts as JSON.
 * tests/cli/test_speculation.py runs it. */
#include "engine/llama/state.h"
#include "peer/real_model.h"

#include <stdio.h>

enum { SEQUENCES = 3, STEPS = 90, LONG_RUN = 280 /* more than a small window's cache holds */ };
static const double TOLERANCE = 0.01;

typedef struct {
    token_list tokens;
    int32_t saved[CHECKPOINTS];
} sequence;

static char **arguments;
static backend *model, *twin;
static sequence sequences[SEQUENCES];
static long truncations, refusals, restores, copies;

static void check_last_row(const sequence *of, const float *logits) {
    float *rows = decode_afresh(twin, &of->tokens);
    double gap =
        row_gap(model, logits, rows + (of->tokens.count - 1) * (size_t)model->vocab->count);
    free(rows);
    require(gap <= TOLERANCE, "after %zu tokens, the logits are off by %g", of->tokens.count, gap);
}

/* `count` new tokens for this sequence and a few for some of the others, in as few batches as fit.
 */
static void extend(dice *from, int32_t chosen, int32_t count) {
    ARRAY(batch_entry) all = {0};
    for (int32_t id = 0; id < model->sequence_count; id++) {
        token_list *tokens = &sequences[id].tokens;
        int32_t more = id == chosen ? count : roll(from, 3);
        more = MIN(more, model->context_size - (int32_t)tokens->count);
        for (int32_t i = 0; i < more; i++) {
            batch_entry entry = {'a' + roll(from, 26), (int32_t)tokens->count, id, i == more - 1};
            must(array_push(&all, entry) && array_push(tokens, entry.token));
        }
    }
    for (int32_t first = 0; first < (int32_t)all.count; first += model->batch_size) {
        const batch_entry *batch = all.at + first;
        int32_t size = MIN(model->batch_size, (int32_t)all.count - first);
        reins_error error;
        require(model->decode(model, batch, size, &error) == REINS_OK, "%s", error.message);
        for (int32_t i = 0; i < size; i++) {
            if (batch[i].wants_logits) {
                check_last_row(&sequences[batch[i].sequence], model->logits(model, i));
            }
        }
    }
    array_free(&all);
}

static void forget_from(sequence *self, int32_t length) {
    self->tokens.count = (size_t)length;
    for (int slot = 0; slot < CHECKPOINTS; slot++) {
        self->saved[slot] = self->saved[slot] <= length ? self->saved[slot] : 0;
    }
}

/* To a checkpoint, or to the start if the slot has none. */
static void go_back(int32_t id, int slot) {
    int32_t length = sequences[id].saved[slot];
    must(length > 0 ? model->restore(model, id, slot, length) : model->truncate(model, id, 0));
    restores += length > 0;
    forget_from(&sequences[id], length);
}

static void drop(int32_t id, int32_t count, int slot) {
    int32_t length = (int32_t)sequences[id].tokens.count - count;
    if (length <= 0) {
        return;
    }
    forget_from(&sequences[id], length);
    if (model->truncate(model, id, length)) {
        truncations++;
    } else {
        refusals++;
        go_back(id, slot);
    }
}

/* Fills another sequence from this one's checkpoint. */
static void copy(int32_t id, int32_t to, int slot) {
    int32_t length = sequences[id].saved[slot];
    if (to == id || slot == CHECKPOINT_DRAFT || length == 0) {
        return;
    }
    must(model->truncate(model, to, 0));
    forget_from(&sequences[to], 0);
    must(model->copy(model, id, to, slot, length));
    must(token_list_append(&sequences[to].tokens, sequences[id].tokens.at, (size_t)length));
    copies++;
}

static void take_step(dice *from) {
    int32_t id = roll(from, model->sequence_count);
    int32_t length = (int32_t)sequences[id].tokens.count;
    int slot = roll(from, REPLY_CHECKPOINTS);
    int32_t count = one_in(from, 40) ? LONG_RUN : 1 + roll(from, 12);
    switch (roll(from, 6)) {
    case 0:
        if (length > 0) {
            must(model->save(model, id, slot));
            sequences[id].saved[slot] = length;
        }
        break;
    case 1:
        if (sequences[id].saved[slot] > 0) {
            go_back(id, slot);
        }
        break;
    case 2:
        drop(id, 1 + roll(from, 3), slot);
        break;
    case 3:
        extend(from, id, count);
        drop(id, count - roll(from, MIN(count, 12)), slot);
        break;
    case 4:
        copy(id, roll(from, model->sequence_count), slot);
        break;
    default:
        extend(from, id, count);
    }
}

static void walk(dice *from) {
    for (int step = 0; step < STEPS; step++) {
        take_step(from);
    }
    for (int32_t id = 0; id < model->sequence_count; id++) {
        extend(from, id, 1);
    }
    for (int32_t id = 0; id < model->sequence_count; id++) {
        must(model->truncate(model, id, 0));
        array_free(&sequences[id].tokens);
        sequences[id] = (sequence){0};
    }
}

static void walk_with(int32_t sequence_count, bool is_unified, bool on_device) {
    reins_options *options = options_from_words(arguments + 2);
    options->number[OPT_ctx_size] *= sequence_count;
    model = open_as(&(llama_backend_request){.path = arguments[1],
                                             .options = options,
                                             .sequence_count = sequence_count,
                                             .is_unified = is_unified});
    set_option(options, "spec_type", "none");
    twin = open_model(arguments[1], options, 1);
    reins_options_free(options);
    /* The CPU is a device too, though there it doesn't pay. */
    backend_state *state = (backend_state *)model;
    state->checkpoints.on_device = on_device && state->truncation.window == 0;
    for_each_seed(5, walk);
    twin->close(twin);
    model->close(model);
}

static void one_sequence(void **state) {
    (void)state;
    walk_with(1, false, false);
}

static void several_sequences(void **state) {
    (void)state;
    walk_with(SEQUENCES, false, false);
    walk_with(SEQUENCES, true, false);
}

static void with_a_checkpoint_on_the_device(void **state) {
    (void)state;
    walk_with(1, false, true);
    walk_with(SEQUENCES, false, true);
}

int main(int count, char **given) {
    if (count < 2) {
        (void)fputs("usage: rewinding_walk MODEL [OPTION=VALUE]...\n", stderr);
        return 2;
    }
    arguments = given;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_sequence),
        cmocka_unit_test(several_sequences),
        cmocka_unit_test(with_a_checkpoint_on_the_device),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    printf("{\"truncations\": %ld, \"refusals\": %ld, \"restores\": %ld, \"copies\": %ld}\n",
           truncations, refusals, restores, copies);
    return failures;
}
