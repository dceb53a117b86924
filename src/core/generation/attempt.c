#include "core/generation/attempt.h"

#include "core/generation/choose.h"
#include "core/generation/controls/bans.h"
#include "core/generation/half_character.h"
#include "core/generation/trace.h"

#include <math.h>

/* After this many fallbacks at one position, all tokens that would complete a match are masked at
 * once. Drawing them one by one could take as many draws as the vocabulary has tokens. */
enum { FALLBACKS_BEFORE_SWEEP = 64 };

static adjustment_source source_of(const reins_generation *self, const verdict *judged) {
    bool is_checked = judged->objection == INVALID_VALUE ||
                      (judged->objection == NO_WAY_ON && self->now.takes_care);
    return is_checked                           ? BY_GRAMMAR
           : judged->objection == MISPLACED_TAG ? BY_REASONING
           : judged->objection == REUSE         ? BY_REUSE
                                                : BY_BAN;
}

/* Records that the token at `position` was drawn in vain. */
static bool reject(reins_generation *self, int32_t position, float delta, adjustment_source by,
                   bool fallback) {
    return ban_record_add(&self->record,
                          (rejection){self->prefixes.at[position], position,
                                      self->tokens.at[position], delta, by, fallback});
}

static bool penalise(reins_generation *self, const verdict *judged) {
    const generation_config *config = &self->config;
    int32_t from = judged->from;
    if (verdict_directs(judged)) {
        return judged->objection == LOOP ? loop_guard_record(self) : rules_record(self);
    }
    if (judged->objection == BANNED_TEXT && config->soft_bans) {
        return reject(self, from, config->soft_bias, BY_BAN, false) &&
               ban_record_pardon(&self->record, (pardon){self->prefixes.at[from + 1], from});
    }
    bool is_ban = judged->objection == BANNED_TEXT || judged->objection == LONG_REPEAT;
    if (!is_ban || config->banned_bias == -INFINITY) {
        return reject(self, from, -INFINITY, source_of(self, judged), false);
    }
    bool recorded =
        reject(self, from, config->banned_n > 0 ? config->banned_bias : 0, BY_BAN, false);
    for (int32_t at = from + 1; recorded && at <= judged->last && at - from < config->banned_n;
         at++) {
        recorded = reject(self, at, config->banned_bias, BY_BAN, false);
    }
    return recorded;
}

/* A directive may always redo the last token, which the model has not read. */
static bool only_redirects(const reins_generation *self, const verdict *judged) {
    return verdict_directs(judged) && judged->from == generation_length(self) - 1;
}

static attempt_result rewind_for(reins_generation *self, const verdict *judged) {
    if (!penalise(self, judged)) {
        return FAILED;
    }
    self->record.rewinds += !only_redirects(self, judged);
    self->record.rewinds_ever += !only_redirects(self, judged);
    generation_truncate(self, judged->from);
    return TRY_AGAIN;
}

/* Judges the next token of a sweep. */
static attempt_result sweep_one(reins_generation *self) {
    int32_t position = generation_length(self);
    verdict judged;
    if (!verdict_on(self, self->vocab->count - self->progress.unswept, &judged) ||
        (judged.objection != NO_OBJECTION && !verdict_directs(&judged) &&
         !reject(self, position, -INFINITY, source_of(self, &judged), true))) {
        return FAILED;
    }
    generation_truncate(self, position);
    self->progress.unswept--;
    return TRY_AGAIN;
}

/* Masks the token that completed the match, which takes no rewind of the model. */
static attempt_result fall_back(reins_generation *self, const verdict *judged) {
    int32_t last = generation_length(self) - 1;
    if (!reject(self, last, -INFINITY, source_of(self, judged), true)) {
        return FAILED;
    }
    generation_truncate(self, last);
    if (self->now.rejected.fallbacks + 1 == FALLBACKS_BEFORE_SWEEP) {
        self->progress.unswept = self->vocab->count;
    }
    return TRY_AGAIN;
}

static attempt_result step_back(reins_generation *self) {
    verdict judged = {.objection = NO_WAY_ON, .from = generation_length(self) - 1};
    if (!generation_may_rewind_to(self, judged.from)) {
        return DEAD_END;
    }
    return bans_widen_last_rewind(self, &judged) && trace_objection(self, &judged, true)
               ? rewind_for(self, &judged)
               : FAILED;
}

reins_status attempt_load(reins_generation *self, const float *logits, reins_error *error) {
    call_progress *progress = &self->progress;
    if (progress->is_drawing) {
        /* After a rewind the pool has a kept row, and that stays where it is. */
        if (generation_length(self) - progress->is_releasing == progress->first) {
            pool_move(&self->pool, logits);
        }
        return REINS_OK;
    }
    progress->is_drawing = true;
    progress->first = generation_length(self);
    progress->rejections = self->record.rejections.count;
    reins_token bad = pool_load(&self->pool, logits, POOL_LOWEST);
    if (bad != REINS_NO_TOKEN) {
        return error_failed(error, "the model gave %s logit (token %d, after %d generated tokens)",
                            isnan(logits[bad]) ? "a NaN" : "an infinite", bad,
                            generation_length(self) - generation_start(self));
    }
    return REINS_OK;
}

static attempt_result draw_and_judge(reins_generation *self, verdict *judged) {
    choice next;
    if (!generation_derive_for_draw(self) || !choose(self, &next)) {
        return FAILED;
    }
    if (next.needs_logits) {
        return NEEDS_LOGITS;
    }
    if (next.token == REINS_NO_TOKEN) {
        return step_back(self);
    }
    int32_t position = generation_length(self);
    if (!verdict_on(self, next.token, judged) || !half_character_judge(self, judged) ||
        (next.leaves_record &&
         !draw_log_add(&self->draws, position, next.learnt, &self->now.choices))) {
        return FAILED;
    }
    bool rewinds = judged->objection != NO_OBJECTION && !only_redirects(self, judged);
    if (rewinds && !generation_may_rewind_to(self, judged->from)) {
        return fall_back(self, judged);
    }
    if ((rewinds && !bans_widen_last_rewind(self, judged)) || !trace_token(self, judged, true)) {
        return FAILED;
    }
    return judged->objection == NO_OBJECTION ? STANDS : rewind_for(self, judged);
}

attempt_result attempt(reins_generation *self, verdict *judged) {
    int32_t position = generation_length(self);
    attempt_result result = !work_may_go_on(&self->work) ? FAILED
                            : self->progress.unswept > 0 ? sweep_one(self)
                                                         : draw_and_judge(self, judged);
    if (result == FAILED) {
        generation_truncate(self, position);
    } else {
        work_end_unit(&self->work);
    }
    if (result == FAILED || (result == TRY_AGAIN && generation_length(self) == position)) {
        pool_reset(&self->pool);
    }
    return result;
}
