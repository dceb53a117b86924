/* One call of reins_generation_sample: draw, judge, and draw again until a token stands. */
#include "core/generation/release.h"
#include "core/generation/trace.h"
#include "core/generation/verdict.h"
#include "core/sampler/feedback.h"

#include <math.h>

/* After this many fallbacks at one position, all tokens that would complete a match are masked at
 * once. Drawing them one by one could take as many draws as the vocabulary has tokens. */
enum { FALLBACKS_BEFORE_SWEEP = 64 };

typedef enum {
    STANDS,       /* a token was added */
    TRY_AGAIN,    /* at the position that the generation now has */
    NEEDS_LOGITS, /* what was kept isn't enough */
    DEAD_END,
    NO_MEMORY,
} outcome;

/* Takes back the token at `position` and those after it, and records why. */
static bool reject(reins_generation *self, int32_t position, float delta, bool fallback) {
    reins_token token = self->tokens.at[position];
    generation_truncate(self, position);
    return ban_record_add(&self->record,
                          (rejection){generation_prefix(self), position, token, delta, fallback});
}

static bool may_rewind_to(const reins_generation *self, int32_t position) {
    return position >= self->record.released && self->record.rewinds < self->config.rewind_limit;
}

static outcome rewind_to(reins_generation *self, int32_t position, float delta) {
    self->record.rewinds++;
    self->record.rewinds_ever++;
    return reject(self, position, delta, false) ? TRY_AGAIN : NO_MEMORY;
}

static bool sweep(reins_generation *self) {
    int32_t position = generation_length(self);
    for (reins_token token = 0; token < self->vocab->count; token++) {
        verdict judged;
        if (!verdict_on(self, token, &judged) ||
            (judged.objection != NO_OBJECTION && !reject(self, position, -INFINITY, true))) {
            return false;
        }
        generation_truncate(self, position);
    }
    return true;
}

/* Masks the token that completed the match, which takes no rewind of the model. */
static outcome fall_back(reins_generation *self) {
    bool recorded = reject(self, generation_length(self) - 1, -INFINITY, true) &&
                    (self->now.rejected.fallbacks + 1 != FALLBACKS_BEFORE_SWEEP || sweep(self));
    return recorded ? TRY_AGAIN : NO_MEMORY;
}

static outcome step_back(reins_generation *self) {
    int32_t last = generation_length(self) - 1;
    if (!may_rewind_to(self, last)) {
        return DEAD_END;
    }
    return trace_rewind(self, last, "dead_end") ? rewind_to(self, last, -INFINITY) : NO_MEMORY;
}

typedef struct {
    reins_token token; /* REINS_NO_TOKEN if all are masked */
    feedback learnt;
    bool leaves_record;
} drawn;

/* Draws from the pool, and lists the probabilities that the host asked for. */
static bool draw(reins_generation *self, drawn *out) {
    pool *from = &self->pool;
    choice_list *choices = &self->now.choices;
    int32_t count = self->config.n_probs;
    bool after = self->config.post_sampling_probs;
    softmax of = {0};
    if (count > 0 && !after && !choices_list(choices, from, count, &of)) {
        return false;
    }
    chain_input input = generation_input(self);
    chain run;
    int32_t slot = chain_sample(&run, from, &input);
    *out = (drawn){.token = REINS_NO_TOKEN};
    if (slot == NO_SLOT) {
        return true;
    }
    *out = (drawn){pool_token(from, slot), feedback_after(&run, slot),
                   count > 0 || run.learns != LEARNS_NOTHING};
    if (count > 0 && after && !choices_list(choices, from, count, &of)) {
        return false;
    }
    if (count > 0) {
        float value = after ? pool_value(from, slot) : from->row[out->token];
        choices->at[0] = (reins_choice){out->token, (float)mass_logprob(&of, value)};
    }
    return true;
}

static outcome attempt(reins_generation *self) {
    drawn next;
    if (!generation_derive(self) || !draw(self, &next)) {
        return NO_MEMORY;
    }
    if (self->pool.reach < self->pool.floor) {
        return NEEDS_LOGITS;
    }
    if (next.token == REINS_NO_TOKEN) {
        return step_back(self);
    }
    int32_t position = generation_length(self);
    verdict judged;
    if (!verdict_on(self, next.token, &judged) ||
        (next.leaves_record &&
         !draw_log_add(&self->draws, position, next.learnt, &self->now.choices))) {
        return NO_MEMORY;
    }
    if (judged.objection != NO_OBJECTION && !may_rewind_to(self, judged.from)) {
        return fall_back(self);
    }
    if (!trace_token(self, &judged, true)) {
        return NO_MEMORY;
    }
    if (judged.objection != NO_OBJECTION) {
        return rewind_to(self, judged.from, self->config.banned_bias);
    }
    bool released = judged.finish == REINS_RUNNING
                        ? release_safe_tokens(self)
                        : release_and_finish(self, judged.cut, judged.finish);
    return released ? STANDS : NO_MEMORY;
}

/* Keeps the host's row if the token drawn from it is held, since a ban may yet rewind to it. */
static void keep_logits(reins_generation *self, int32_t position) {
    if (position >= self->record.released && self->config.rewind_limit > 0) {
        kept_request request = {
            .position = position,
            .prefix = self->prefixes.at[position],
            .released = self->record.released,
            .top_k = (int32_t)self->now.settings[OPT_top_k],
            .retried = self->now.rejected.attempts > 0,
            .adjustments = &self->now.adjustments,
        };
        kept_store(&self->kept, &self->pool, &request);
    }
}

static outcome attempt_until_settled(reins_generation *self) {
    int32_t first = generation_length(self);
    for (;;) {
        int32_t position = generation_length(self);
        outcome result = attempt(self);
        if (result == STANDS && position == first) {
            keep_logits(self, position);
        }
        if (result != TRY_AGAIN) {
            return result;
        }
        if (generation_length(self) == position) {
            pool_reset(&self->pool);
        } else if (!kept_load(&self->kept, generation_prefix(self), &self->pool)) {
            return NEEDS_LOGITS;
        }
    }
}

reins_status reins_generation_sample(reins_generation *generation, const float *logits,
                                     reins_step *step, reins_error *error) {
    TRY(generation_check_running(generation, error));
    reins_token bad = pool_load(&generation->pool, logits, POOL_LOWEST);
    if (bad != REINS_NO_TOKEN) {
        return error_failed(
            error, "the model gave a %s logit (token %d, after %d generated tokens)",
            isnan(logits[bad]) ? "NaN" : "infinite", bad, generation_length(generation));
    }
    outcome result = NEEDS_LOGITS;
    if (generation_length(generation) >= generation->config.max_tokens) {
        finish_here(generation, REINS_FINISH_LENGTH);
    } else {
        result = attempt_until_settled(generation);
    }
    if (result == NO_MEMORY) {
        /* The last token may be one that the bans never passed. */
        generation_truncate(generation, generation->record.released);
        return error_memory(error);
    }
    if (result == DEAD_END) {
        drop_and_finish(generation, REINS_FINISH_DEAD_END);
    }
    step->position = generation_length(generation) - (result == STANDS);
    step->token = result == STANDS ? *array_last(&generation->tokens) : REINS_NO_TOKEN;
    step->finish = generation->finish;
    return REINS_OK;
}
