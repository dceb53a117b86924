#include "reference_run.h"

#include "core/generation/controls/loop_guard.h"
#include "core/random.h"
#include "core/sampler/feedback.h"
#include "reference_grammar.h"
#include "reference_rules.h"
#include "reference_script.h"
#include "reference_verdict.h"
#include "reference_words.h"
#include "support/reference_repetition.h"

#include <math.h>

typedef struct {
    reins_token before[TOKENS_MAX];
    size_t length;
    reins_token token;
    float delta;
    bool fallback, pardons, by_checks;
} exclusion;

typedef struct {
    const world *in;
    result out;
    view *delivered;
    long *met;
    ARRAY(exclusion) exclusions;
    order_list orders;
    int released, rewinds;
    bool takes_care; /* in the last draw */
    sampler_order order;
    pool pool;
    float *logits, *biases;
    feedback learnt[TOKENS_MAX + 1]; /* [n] is written with the nth token that stands */
} run;

static bool follows_its_prefix(const run *self, const exclusion *old) {
    return old->length <= self->out.tokens.count &&
           !memcmp(old->before, self->out.tokens.at, old->length * sizeof *old->before);
}

static int rewinds_left(const run *self) {
    return self->in->can_rewind ? self->in->rewind_limit - self->rewinds : 0;
}

static uint64_t prefix_of(const run *self) {
    uint64_t prefix = random_root((uint64_t)self->in->options->number[OPT_seed]);
    for (size_t i = (size_t)self->in->start; i < self->out.tokens.count; i++) {
        prefix = random_extend(prefix, self->out.tokens.at[i]);
    }
    return prefix;
}

static record_view view_record(const run *self) {
    record_view out = {.released = self->released,
                       .rewinds_left = rewinds_left(self),
                       .orders = &self->orders,
                       .noise = random_attempt(prefix_of(self), self->rewinds)};
    for (size_t i = 0; i < self->exclusions.count; i++) {
        const exclusion *old = &self->exclusions.at[i];
        if (old->length < self->out.tokens.count && follows_its_prefix(self, old) &&
            self->out.tokens.at[old->length] == old->token) {
            out.pardoned[old->length] |= old->pardons;
            out.rejected[old->length] = true;
        }
    }
    return out;
}

static bool is_here(const run *self, const exclusion *old) {
    return old->length == self->out.tokens.count && follows_its_prefix(self, old);
}

static int count_here(const run *self, bool only_fallbacks) {
    int count = 0;
    for (size_t i = 0; i < self->exclusions.count; i++) {
        const exclusion *old = &self->exclusions.at[i];
        count += is_here(self, old) && (old->fallback || !only_fallbacks);
    }
    return count;
}

static exclusion *exclude(run *self, int position, float delta) {
    exclusion added = {
        .length = (size_t)position, .token = self->out.tokens.at[position], .delta = delta};
    memcpy(added.before, self->out.tokens.at, added.length * sizeof *added.before);
    must(array_push(&self->exclusions, added));
    return array_last(&self->exclusions);
}

static void add_exclusions(const run *self, adjustment_list *out) {
    size_t first = out->count;
    for (size_t i = 0; i < self->exclusions.count; i++) {
        const exclusion *old = &self->exclusions.at[i];
        bool counts = is_here(self, old);
        for (size_t known = first; counts && known < out->count; known++) {
            counts = old->delta == -INFINITY || out->at[known].token != old->token;
        }
        must(!counts || array_push(out, (adjustment){old->token, old->delta, BY_BAN, 0}));
    }
}

static void add_fixed(const world *in, adjustment_list *out) {
    if (in->options->given[OPT_logit_bias]) {
        char *sign;
        reins_token token =
            (reins_token)strtol(options_text(in->options, OPT_logit_bias), &sign, 10);
        must(array_push(out, (adjustment){token, strtof(sign, NULL), BY_LOGIT_BIAS, 0}));
    }
    if (options_on(in->options, OPT_ignore_eos)) {
        reins_token end = vocab_find(in->vocab, slice_of("<|end|>"));
        must(array_push(out, (adjustment){end, -INFINITY, BY_IGNORE_EOS, 0}));
    }
}

/* Only a dead end further on can have masked it. */
static reins_token take_forced(run *self, reins_token token) {
    for (size_t i = 0; i < self->exclusions.count; i++) {
        const exclusion *old = &self->exclusions.at[i];
        token = is_here(self, old) && old->delta == -INFINITY ? REINS_NO_TOKEN : token;
    }
    self->learnt[self->out.tokens.count + 1] = self->learnt[self->out.tokens.count];
    return token;
}

static void take_care(run *self, const spelling *so_far) {
    self->takes_care =
        reference_is_checked(so_far) && (count_here(self, false) > 0 || rewinds_left(self) == 0);
    token_list rejected = {0};
    for (size_t i = 0; i < self->exclusions.count; i++) {
        const exclusion *old = &self->exclusions.at[i];
        must(!old->by_checks || !is_here(self, old) || array_push(&rejected, old->token));
    }
    if (self->takes_care) {
        reference_take_care(so_far, &rejected, self->logits);
    }
    array_free(&rejected);
}

static void load_logits(run *self, const spelling *so_far, const token_list *all) {
    const world *in = self->in;
    world_logits(in, all, self->logits);
    reference_grammar(so_far, self->logits);
    take_care(self, so_far);
    bool only_calls = in->has_grammar && in->grammar.table.scope == GRAMMAR_OF_CALLS_ONLY;
    text_kind section = so_far->after[so_far->length].section;
    if (in->has_allowlist && section != IN_CALL && !(only_calls && section == IN_ANSWER)) {
        const token_list *tokens = &self->out.tokens;
        token_list own = {tokens->at + in->reply_start, tokens->count - (size_t)in->reply_start, 0};
        reference_allow(&in->allowed, in->vocab, &in->tag_specials, &own, self->biases);
        for (reins_token token = 0; token < in->vocab->count; token++) {
            self->logits[token] += self->biases[token];
        }
    }
    pool_load(&self->pool, self->logits, POOL_LOWEST);
}

static void steer(run *self, const spelling *so_far, const token_list *all,
                  setting_changes *changes, adjustment_list *biases) {
    world_logits(self->in, all, self->logits);
    pool_load(&self->pool, self->logits, POOL_LOWEST);
    softmax model = pool_top(&self->pool) > -INFINITY ? mass_softmax(&self->pool) : (softmax){0};
    record_view record = view_record(self);
    reference_steer(so_far, &record, model, changes, biases);
}

/* What a rule wants written, unless that is masked or the grammar's to refuse. */
static reins_token take_written(run *self, const spelling *so_far,
                                const adjustment_list *adjustments) {
    record_view record = view_record(self);
    reins_token token = reference_next_written(so_far, &record);
    if (token == REINS_NO_TOKEN) {
        return token;
    }
    memset(self->biases, 0, (size_t)self->in->vocab->count * sizeof *self->biases);
    reference_grammar(so_far, self->biases);
    bool is_allowed = self->biases[token] == 0;
    for (size_t i = 0; i < adjustments->count; i++) {
        const adjustment *each = &adjustments->at[i];
        is_allowed &= each->token != token || each->delta > -INFINITY || each->by == BY_IGNORE_EOS;
    }
    self->learnt[self->out.tokens.count + 1] = self->learnt[self->out.tokens.count];
    return is_allowed ? token : REINS_NO_TOKEN;
}

/* The sampler has a reference of its own, so the real one serves here, on a whole, fresh row. */
static reins_token draw(run *self) {
    const token_list *tokens = &self->out.tokens;
    spelling so_far;
    reference_spell(self->in, tokens, &so_far);
    if (so_far.after[so_far.length].forced != REINS_NO_TOKEN) {
        return take_forced(self, so_far.after[so_far.length].forced);
    }
    token_list all = reference_history(&so_far);
    double settings[SETTING_COUNT];
    setting_changes changes = world_settings(self->in);
    adjustment_list adjustments = {0};
    add_fixed(self->in, &adjustments);
    if (self->in->compiled->rule_set.action_kinds & STEERING_ACTIONS) {
        steer(self, &so_far, &all, &changes, &adjustments);
    }
    load_logits(self, &so_far, &all);
    reference_script(self->in, tokens, &changes, settings, &adjustments);
    reference_tag_masks(&so_far, &adjustments);
    add_exclusions(self, &adjustments);
    if (self->in->has_words) {
        record_view record = view_record(self);
        reference_word_biases(&so_far, &record, &adjustments);
    }
    adjustment_list penalties[PENALTY_SAMPLERS] = {0};
    reference_penalties(&(repetition_input){self->in->vocab, self->in->options, settings, &all},
                        penalties);
    chain_input input = {settings,
                         &self->order,
                         &adjustments,
                         penalties,
                         self->learnt[tokens->count],
                         random_attempt(prefix_of(self), count_here(self, false))};
    chain samplers;
    reins_token token = take_written(self, &so_far, &adjustments);
    int32_t slot = token == REINS_NO_TOKEN ? chain_sample(&samplers, &self->pool, &input) : NO_SLOT;
    if (slot != NO_SLOT) {
        token = pool_token(&self->pool, slot);
        self->learnt[tokens->count + 1] = feedback_after(&samplers, slot);
    }
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        array_free(&penalties[i]);
    }
    array_free(&adjustments);
    array_free(&all);
    return token;
}

static ruling add_and_judge(run *self, reins_token token, spelling *so_far) {
    must(array_push(&self->out.tokens, token));
    reference_spell(self->in, &self->out.tokens, so_far);
    record_view record = view_record(self);
    return reference_verdict(so_far, &record);
}

static void exclude_last(run *self, ruling judged) {
    exclusion *added = exclude(self, (int)self->out.tokens.count - 1, -INFINITY);
    added->fallback = true;
    added->by_checks = judged.objection == IS_INVALID;
}

static void fall_back(run *self, ruling judged) {
    exclude_last(self, judged);
    self->out.tokens.count--;
    bool sweep = count_here(self, true) == 64;
    for (reins_token token = 0; sweep && token < self->in->vocab->count; token++) {
        spelling so_far;
        judged = add_and_judge(self, token, &so_far);
        if (judged.objection != STANDS && judged.objection != IS_DIRECTED) {
            exclude_last(self, judged);
        }
        self->out.tokens.count--;
    }
}

static void penalise(run *self, ruling judged) {
    const reins_options *options = self->in->options;
    float bias = (float)options->number[OPT_banned_bias];
    int count = options_int(options, OPT_banned_n);
    if (judged.objection == IS_DIRECTED) {
        must(array_push(&self->orders, judged.wanted));
        if (judged.wanted.kind == DIRECT_LOOP && judged.last != NO_START) {
            exclude(self, judged.last, -LOOP_BLAME_PENALTY);
        }
    } else if (judged.objection == IS_BANNED && options->number[OPT_ban_strength] < 1) {
        float delta = (float)(-10 * log(10) * options->number[OPT_ban_strength]);
        exclude(self, judged.from, delta)->pardons = true;
    } else if (bias == -INFINITY || judged.objection == STANDS ||
               judged.objection >= IS_MISPLACED) {
        exclude(self, judged.from, -INFINITY)->by_checks =
            judged.objection == IS_INVALID || (judged.objection == STANDS && self->takes_care);
    } else {
        exclude(self, judged.from, count == 0 ? 0 : bias);
        for (int i = 1; judged.from + i <= judged.last && (count < 0 || i < count); i++) {
            exclude(self, judged.from + i, bias);
        }
    }
}

static bool try_rewind(run *self, ruling judged) {
    if (judged.objection == IS_DIRECTED && judged.from == (int)self->out.tokens.count - 1) {
        penalise(self, judged);
        self->out.tokens.count--;
        return true;
    }
    if (rewinds_left(self) == 0 || judged.from < self->released || judged.from == NO_START) {
        return false;
    }
    if (rewinds_left(self) == 1) {
        spelling so_far;
        reference_spell(self->in, &self->out.tokens, &so_far);
        record_view record = view_record(self);
        judged = reference_last_rewind(&so_far, &record, judged);
    }
    self->rewinds++;
    self->met[MET_REUSE] += judged.objection == IS_REUSED;
    self->out.rewinds++;
    self->out.passes++;
    penalise(self, judged);
    self->out.tokens.count = (size_t)judged.from;
    return true;
}

static reins_part part_of(uint8_t kind) {
    return kind == IN_ANSWER ? REINS_PART_ANSWER
           : kind == IN_CALL ? REINS_PART_CALL
           : kind == IN_TAG  ? REINS_PART_TAG
                             : REINS_PART_REASONING;
}

/* Streams what the text up to `cut` adds to what has been delivered. */
static void deliver(run *self, const spelling *so_far, token_place cut, bool ending) {
    view *text = self->delivered;
    reference_delivered(so_far, cut, ending, text);
    int known = (int)self->out.text.count;
    require(text->size >= known && !memcmp(text->text, text_of(&self->out.text), (size_t)known),
            "released text was taken back");
    for (int start = known, end = known + 1; end <= text->size; end++) {
        reins_part part = part_of(text->kinds[start]);
        if (end == text->size || part_of(text->kinds[end]) != part) {
            result_add_text(&self->out, (slice){text->text + start, (size_t)(end - start)}, part);
            start = end;
        }
    }
}

static void step(run *self) {
    token_list *tokens = &self->out.tokens;
    reins_token token = draw(self);
    if (token == REINS_NO_TOKEN) {
        if (!try_rewind(self, (ruling){.from = (int)tokens->count - 1})) {
            tokens->count = (size_t)self->released;
            self->out.finish = REINS_FINISH_DEAD_END;
        }
        return;
    }
    spelling so_far;
    ruling judged = add_and_judge(self, token, &so_far);
    if (judged.objection != STANDS) {
        if (!try_rewind(self, judged)) {
            fall_back(self, judged);
        }
        return;
    }
    self->out.passes++;
    self->out.finish = judged.finish;
    if (judged.finish != REINS_RUNNING) {
        deliver(self, &so_far, judged.cut, true);
        return;
    }
    record_view record = view_record(self);
    int safe = reference_safe(&so_far, &record);
    if (safe > self->released) {
        self->released = safe;
        self->rewinds = 0;
        deliver(self, &so_far, (token_place){safe, 0}, false);
    }
}

static void count_orders(const run *self) {
    for (size_t i = 0; i < self->orders.count; i++) {
        const order *each = &self->orders.at[i];
        self->met[each->kind == DIRECT_REDRAW  ? MET_RULE_REDRAW
                  : each->kind == DIRECT_LOOP  ? MET_LOOP
                  : each->kind == DIRECT_SPACE ? MET_RULE_SPACE
                  : each->ends                 ? MET_RULE_END
                  : each->replaces             ? MET_RULE_REPLACE
                                               : MET_RULE_WRITE]++;
    }
}

result reference_run(const world *in, view *delivered, long met[MET_COUNT]) {
    run self = {
        .in = in, .delivered = delivered, .met = met, .order = order_of_options(in->options)};
    delivered->size = 0;
    self.logits = malloc((size_t)in->vocab->count * sizeof *self.logits);
    self.biases = malloc((size_t)in->vocab->count * sizeof *self.biases);
    must(self.logits && self.biases && pool_init(&self.pool, in->vocab->count) &&
         array_room(&self.out.tokens, 1));
    token_list *tokens = &self.out.tokens;
    size_t start = (size_t)(self.released = in->start);
    must(token_list_append(tokens, in->prompt.at + in->prompt.count - start, start));
    while (self.out.finish == REINS_RUNNING) {
        step(&self);
    }
    memmove(tokens->at, tokens->at + start, (tokens->count -= start) * sizeof *tokens->at);
    free(self.logits);
    free(self.biases);
    pool_free(&self.pool);
    count_orders(&self);
    array_free(&self.exclusions);
    array_free(&self.orders);
    return self.out;
}
