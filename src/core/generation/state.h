/* A generation's state, and the only two ways in which its tokens change. */
#ifndef REINS_GENERATION_STATE_H
#define REINS_GENERATION_STATE_H

#include "core/bans/record.h"
#include "core/bans/watch.h"
#include "core/generation/config.h"
#include "core/generation/draws.h"
#include "core/repetition/repetition.h"
#include "core/rules.h"
#include "core/sampler/kept.h"
#include "core/script/cursor.h"
#include "core/stops.h"

/* What is in force for the next token. Derived anew each time, never patched. */
typedef struct {
    int32_t phase;
    double settings[SETTING_COUNT];
    adjustment_list adjustments;
    rejection_counts rejected;
    choice_list choices; /* once a token is drawn, if the host asked */
} in_force;

struct reins_generation {
    const reins_rules *rules;
    const reins_vocab *vocab;
    generation_config config;

    /* The tokens, and the controls, which are a function of them. */
    token_list tokens;
    ARRAY(uint64_t) prefixes; /* [n] is the random key of the first n tokens */
    script_cursor script;
    stop_watch stops;
    ban_watch bans;
    repetition repeats;
    draw_log draws;

    /* What a rewind leaves alone. */
    ban_record record;
    reins_finish finish;
    buffer unread; /* released text that the host hasn't collected */

    /* Scratch and caches, on which no result depends. */
    in_force now;
    pool pool;
    kept_logits kept;
    struct {
        reins_trace_sink sink;
        void *user;
        buffer line;
    } trace;
};

static inline int32_t generation_length(const reins_generation *self) {
    return (int32_t)self->tokens.count;
}

static inline uint64_t generation_prefix(const reins_generation *self) {
    return *array_last(&self->prefixes);
}

/* Adds a token to every control. Returns false, with nothing changed, if memory runs out. */
bool generation_push(reins_generation *self, reins_token token);

/* Takes every control back to where it was after `length` tokens. */
void generation_truncate(reins_generation *self, int32_t length);

/* Fills `now`. */
bool generation_derive(reins_generation *self);

/* What the samplers need of `now`. */
chain_input generation_input(const reins_generation *self);

/* Fails if the generation has ended. */
reins_status generation_check_running(const reins_generation *self, reins_error *error);

#endif
