/* A generation's state, and the only two ways in which its tokens change. */
#ifndef REINS_GENERATION_STATE_H
#define REINS_GENERATION_STATE_H

#include "core/generation/config.h"
#include "core/generation/control.h"
#include "core/generation/controls/loop_guard.h"
#include "core/generation/controls/rules.h"
#include "core/generation/draft.h"
#include "core/generation/prefill.h"
#include "core/generation/released_text.h"
#include "core/generation/restriction.h"
#include "core/repetition/repetition.h"
#include "core/rules.h"
#include "core/sampler/kept.h"
#include "core/script/cursor.h"
#include "core/stops.h"

/* The public calls that can yield. */
typedef enum { CALL_NONE, CALL_SAMPLE, CALL_PROPOSE, CALL_ACCEPT } resumable_call;

/* How far such a call has come. Zeroed, it has not begun. */
typedef struct {
    resumable_call call;
    bool is_drawing;
    int32_t first;        /* the position that the host's logits are for */
    size_t rejections;    /* in the record before the first draw */
    int32_t unswept;      /* the last tokens of the vocabulary that a sweep has yet to judge */
    int32_t release_from; /* once a token stands: the longest length that may yet be released */
    bool is_releasing;
} call_progress;

struct reins_generation {
    const reins_rules *rules;
    const reins_vocab *vocab;
    generation_config config;
    const control *controls[CONTROLS_MAX]; /* those that apply, and then NULL */
    prefill prefill;

    /* The tokens, the prefill's first, and the controls, which are a function of them. */
    token_list tokens;
    ARRAY(uint64_t) prefixes; /* [n] is the random key of the first n tokens */
    reasoning_cursor reasoning;
    script_cursor scripts[SCRIPTS_MAX];
    rules_state ruled;
    stop_watch stops;
    ban_watch bans[SECTION_COUNT]; /* the reasoning's only where there are tags */
    allow_cursor allowed;
    grammar_cursor grammar;
    repetition repeats;
    word_cursor words;
    loop_guard guard;
    draw_log draws;

    /* What a rewind leaves alone. */
    ban_record record;
    reins_finish finish;
    struct {
        int32_t stop;         /* the index of the stop string that ended it, or NO_WORD */
        reins_error dead_end; /* its message says why no token was left */
    } ending;
    released_text unread;

    work_budget work;
    call_progress progress;

    /* Scratch and caches, on which no result depends. */
    in_force now;
    pool pool;
    restriction restricted;
    kept_logits kept;
    drafting drafts;
    adjustment_index reuse_masked;
    buffer match;      /* the last one since the release mark moved */
    reins_error fault; /* why a control failed, unless memory ran out */
    struct {
        reins_trace_sink sink;
        void *user;
        buffer line;
        applied_delta_list deltas; /* what the scripts add to the settings of this draw */
        bool has_begun;
    } trace;
};

/* Steps through the controls that apply and have this operation. */
#define FOR_EACH_CONTROL(each, generation, operation)                                              \
    for (const control *const *(each) = (generation)->controls; *(each); (each)++)                 \
        if ((*(each))->operation)

static inline int32_t generation_length(const reins_generation *self) {
    return (int32_t)self->tokens.count;
}

/* The index of the first generated token, from which the host counts positions. */
static inline int32_t generation_start(const reins_generation *self) {
    return (int32_t)self->prefill.tokens.count;
}

/* The index of the first token of the reply, and of the first that the script reads. */
static inline int32_t generation_reply_start(const reins_generation *self) {
    return self->prefill.is_reply ? 0 : generation_start(self);
}

static inline int32_t generation_script_start(const reins_generation *self) {
    return self->config.script_follows_prefill ? generation_reply_start(self)
                                               : generation_start(self);
}

/* A view of the tokens from the index `first` on, valid until they change. */
static inline token_list generation_tokens_from(const reins_generation *self, int32_t first) {
    size_t skipped = MIN((size_t)first, self->tokens.count);
    return (token_list){self->tokens.at + skipped, self->tokens.count - skipped, 0};
}

/* Whether that many tokens are all that `max_tokens` allows. */
static inline bool generation_is_full(const reins_generation *self, int32_t length) {
    return length - generation_start(self) >= self->config.max_tokens;
}

static inline uint64_t generation_prefix(const reins_generation *self) {
    return *array_last(&self->prefixes);
}

/* As reins_generation_new, from what that has checked. */
reins_generation *generation_new(const reins_rules *rules, const generation_config *config,
                                 const token_list *prompt, reins_error *error);

/* Lists the controls that apply. That may change only while there are no tokens. */
void generation_choose_controls(reins_generation *self);

/* Adds a token to every control. Returns false, with nothing changed, if memory runs out or a
 * control fails or yields; generation_failure then says which. */
bool generation_push(reins_generation *self, reins_token token);

/* Takes every control back to where it was after `length` tokens. */
void generation_truncate(reins_generation *self, int32_t length);

/* Moves the release mark, so that the controls may forget what only a rewind would need. */
void generation_settle(reins_generation *self, int32_t length);

/* Fill `now`: for a draw from the pool, where there are no logits, and without the penalties for
 * repeating too. */
bool generation_derive_for_draw(reins_generation *self);
bool generation_derive(reins_generation *self);
bool generation_derive_biases(reins_generation *self);

/* Whether anything but a rare dead end can make it take tokens back. */
bool generation_may_rewind(const reins_generation *self);

static inline bool generation_may_rewind_to(const reins_generation *self, int32_t position) {
    return position >= self->record.released && self->record.rewinds < self->config.rewind_limit;
}

/* The first token that an objection to the last one can take back. That one itself it always can,
 * since the model has not read it. */
static inline int32_t generation_earliest_rewind(const reins_generation *self) {
    int32_t last = generation_length(self) - 1;
    return generation_may_rewind_to(self, last) ? self->record.released
                                                : MAX(last, self->record.released);
}

/* What the samplers need of `now`. */
chain_input generation_input(const reins_generation *self);

/* After a function here has returned false: the reason, or REINS_YIELDED. */
reins_status generation_failure(reins_generation *self, reins_error *error);

/* Fails if the generation has ended, or a call other than this one has yielded. */
reins_status generation_check_running(const reins_generation *self, resumable_call call,
                                      reins_error *error);

/* Around the work of a call that can yield. The second returns `status`. */
reins_status generation_begin_call(reins_generation *self, resumable_call call, reins_error *error);
reins_status generation_end_call(reins_generation *self, reins_status status);

#endif
