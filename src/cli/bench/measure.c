#include "cli/bench/measure.h"

#include "cli/bench/peer.h"
#include "cli/bench/workload.h"
#include "core/bench_hooks.h"
#include "core/clock.h"
#include "core/error.h"
#include "core/random.h"
#include "core/sampler/pool.h"

#include <string.h>
#include <wchar.h>

enum { ROUNDS = 9, MATCHED_TOKENS = 1 << 16 };
#define ROUND_MS 8.0

typedef struct {
    const contest *input;
    float *logits;
    float *maxima;
    reins_rules *rules;
    reins_generation *generation;
    peer peer;
    size_t next_row;
    size_t prompt_length;
    size_t peer_length;  /* of its history */
    volatile bool found; /* keeps the compiler from dropping a read */
    reins_error *error;
} bench;

typedef reins_status (*contender)(bench *self);

static reins_status in_reins(bench *self) {
    reins_step step;
    TRY(reins_generation_sample(self->generation, self->logits, &step, self->error));
    size_t size;
    reins_generation_release(self->generation, &size);
    return REINS_OK;
}

static reins_status in_libllama(bench *self) {
    llama_token_data_array array = peer_apply(&self->peer, self->logits);
    const token_list *text = self->input->history;
    llama_sampler_accept(self->peer.chain, text->count > 0 ? text->at[self->peer_length++]
                                                           : array.data[array.selected].id);
    return REINS_OK;
}

static size_t generated_count(const bench *self) {
    int32_t count;
    reins_generation_tokens(self->generation, &count);
    return (size_t)count;
}

static reins_status continue_history(bench *self) {
    const token_list *text = self->input->history;
    size_t count = generated_count(self);
    return text->count == 0 || count == 0 ||
                   generation_falsify_history(self->generation,
                                              text->at[self->prompt_length + count - 1])
               ? REINS_OK
               : error_memory(self->error);
}

/* One read is the quicker of two: the C library's search for a value that isn't there, and ours. */
static reins_status read_with_libc(bench *self) {
    _Static_assert(sizeof(wchar_t) == sizeof(float), "wmemchr reads a float at a time");
    self->found = wmemchr((const wchar_t *)self->logits, -1, (size_t)self->input->vocab->count);
    return REINS_OK;
}

static reins_status read_with_kernel(bench *self) {
    kernels_available(0)->maxima(self->logits, self->input->vocab->count / BLOCK, self->maxima);
    return REINS_OK;
}

static reins_status time_round(bench *self, contender timed, double *microseconds) {
    size_t size = (size_t)self->input->vocab->count;
    double spent = 0;
    int calls = 0;
    for (double begun = clock_ms();
         calls < 4 || (calls < MEASURED_TOKENS_MAX / ROUNDS && clock_ms() - begun < ROUND_MS);
         calls++) {
        TRY(continue_history(self));
        memcpy(self->logits, self->input->rows + self->next_row++ % WORKLOAD_ROWS * size,
               size * sizeof *self->logits);
        double before = clock_ms();
        TRY(timed(self));
        spent += clock_ms() - before;
    }
    *microseconds = spent * 1e3 / calls;
    return REINS_OK;
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double rounds[ROUNDS]) {
    qsort(rounds, ROUNDS, sizeof *rounds, compare_doubles);
    return rounds[ROUNDS / 2];
}

static reins_status time_tokens(bench *self, timing *out) {
    static const contender contenders[] = {in_reins, in_libllama, read_with_libc, read_with_kernel};
    double rounds[COUNT_OF(contenders)][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < COUNT_OF(contenders); i++) {
            TRY(time_round(self, contenders[i], &rounds[i][round]));
        }
    }
    out->reins_us = median(rounds[0]);
    out->llama_us = median(rounds[1]);
    out->read_us = MIN(median(rounds[2]), median(rounds[3]));
    return REINS_OK;
}

/* Accepting a token is little more than looking for banned strings in it. */
static reins_status time_matching(bench *self, timing *out) {
    reins_generation_free(self->generation);
    self->generation = reins_generation_new(self->rules, self->input->ours, NULL, 0, self->error);
    if (!self->generation) {
        return self->error->status;
    }
    double rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        TRY(reins_generation_rewind(self->generation, 0, self->error));
        double before = clock_ms();
        for (uint64_t at = 0; at < MATCHED_TOKENS; at++) {
            uint64_t token = random_at((uint64_t)round, at) % (uint64_t)self->input->vocab->count;
            if (!vocab_is(self->input->vocab, (reins_token)token, REINS_PIECE_END)) {
                TRY(reins_generation_accept(self->generation, (reins_token)token, self->error));
            }
        }
        rounds[round] = (clock_ms() - before) * 1e3 / (double)MATCHED_TOKENS;
    }
    out->match_us = median(rounds);
    return REINS_OK;
}

static reins_status prepare_and_time(bench *self, timing *out) {
    const contest *input = self->input;
    size_t blocks = (size_t)blocks_for(input->vocab->count);
    self->logits = aligned_alloc(64, blocks * BLOCK * sizeof *self->logits);
    self->maxima = malloc(blocks * sizeof *self->maxima);
    if (!peer_init(&self->peer, input->theirs, input->vocab->count, (int32_t)input->history->count,
                   NULL) ||
        !self->logits || !self->maxima) {
        return error_memory(self->error);
    }
    while (self->peer_length + MEASURED_TOKENS_MAX < input->history->count) {
        llama_sampler_accept(self->peer.chain, input->history->at[self->peer_length++]);
    }
    self->prompt_length = self->peer_length;
    double before = clock_ms();
    self->rules = reins_rules_new(input->vocab, input->ours, self->error);
    out->compile_ms = clock_ms() - before;
    self->generation = self->rules
                           ? reins_generation_new(self->rules, input->ours, input->history->at,
                                                  (int32_t)self->peer_length, self->error)
                           : NULL;
    if (!self->generation) {
        return self->error->status;
    }
    TRY(time_tokens(self, out));
    out->history_bytes = (double)generation_history_bytes(self->generation) /
                         (double)MAX(self->prompt_length + generated_count(self), 1);
    return input->ours->given[OPT_banned_strings] ? time_matching(self, out) : REINS_OK;
}

reins_status measure(const contest *input, timing *out, reins_error *error) {
    bench self = {.input = input, .error = error};
    *out = (timing){0};
    reins_status status = prepare_and_time(&self, out);
    reins_generation_free(self.generation);
    reins_rules_free(self.rules);
    peer_free(&self.peer);
    free(self.logits);
    free(self.maxima);
    return status;
}
