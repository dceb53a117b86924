#include "reference_run.h"

#include "core/random.h"
#include "core/repetition/seqrep.h"
#include "core/sampler/feedback.h"
#include "reference_script.h"
#include "reference_text.h"
#include "support/reference_repetition.h"

#include <math.h>

typedef struct {
    reins_token before[TOKENS_MAX];
    size_t length;
    reins_token token;
    float delta;
    bool fallback;
} exclusion;

typedef struct {
    const world *in;
    const token_list *prompt;
    result out;
    ARRAY(exclusion) exclusions;
    int released, rewinds;
    pool pool;
    float *logits;
    feedback learnt[TOKENS_MAX + 1]; /* [n] is written with the nth token that stands */
} run;

typedef struct {
    int ban; /* the token in which one starts, -1 for none, or NO_START */
    reins_finish finish;
    size_t cut;
} ruling;

/* A repeat with no held token that starts a word. */
enum { NO_START = INT32_MAX };

static token_list whole_history(const run *self) {
    token_list all = {0};
    for (size_t i = 0; i < self->prompt->count + self->out.tokens.count; i++) {
        bool in_prompt = i < self->prompt->count;
        must(array_push(&all, in_prompt ? self->prompt->at[i]
                                        : self->out.tokens.at[i - self->prompt->count]));
    }
    return all;
}

static int repeat_from(const run *self) {
    token_list all = whole_history(self);
    int start =
        reference_long_repeat(&(repetition_input){self->in->vocab, self->in->options, NULL, &all});
    int from = start < 0 ? -1 : NO_START;
    int held = (int)self->prompt->count + self->released;
    for (int at = MAX(start, held); from == NO_START && (size_t)at < all.count; at++) {
        from = continues_word(self->in->vocab, all.at[at - 1], all.at[at])
                   ? from
                   : at - (int)self->prompt->count;
    }
    array_free(&all);
    return from;
}

static bool is_here(const run *self, const exclusion *old) {
    return old->length == self->out.tokens.count &&
           !memcmp(old->before, self->out.tokens.at, old->length * sizeof *old->before);
}

static int count_here(const run *self, bool only_fallbacks) {
    int count = 0;
    for (size_t i = 0; i < self->exclusions.count; i++) {
        const exclusion *old = &self->exclusions.at[i];
        count += is_here(self, old) && (old->fallback || !only_fallbacks);
    }
    return count;
}

static void exclude(run *self, int position, float delta, bool fallback) {
    exclusion added = {{0}, (size_t)position, self->out.tokens.at[position], delta, fallback};
    memcpy(added.before, self->out.tokens.at, added.length * sizeof *added.before);
    self->out.tokens.count = added.length;
    must(array_push(&self->exclusions, added));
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

/* The sampler has a reference of its own, so the real one serves here, on a whole, fresh row. */
static reins_token draw(run *self) {
    const token_list *tokens = &self->out.tokens;
    token_list all = whole_history(self);
    uint64_t prefix = random_root((uint64_t)self->in->options->number[OPT_seed]);
    for (size_t i = 0; i < tokens->count; i++) {
        prefix = random_extend(prefix, tokens->at[i]);
    }
    world_logits(self->in, &all, self->logits);
    pool_load(&self->pool, self->logits, POOL_LOWEST);

    double settings[SETTING_COUNT];
    adjustment_list adjustments = {0};
    add_fixed(self->in, &adjustments);
    reference_script(self->in, tokens, settings, &adjustments);
    add_exclusions(self, &adjustments);
    adjustment_list penalties[PENALTY_SAMPLERS] = {0};
    reference_penalties(&(repetition_input){self->in->vocab, self->in->options, settings, &all},
                        penalties);
    sampler_order order = order_of_options(self->in->options);
    chain_input input = {settings,
                         &order,
                         &adjustments,
                         penalties,
                         self->learnt[tokens->count],
                         random_attempt(prefix, count_here(self, false))};
    chain samplers;
    int32_t slot = chain_sample(&samplers, &self->pool, &input);
    reins_token token = slot == NO_SLOT ? REINS_NO_TOKEN : pool_token(&self->pool, slot);
    if (slot != NO_SLOT) {
        self->learnt[tokens->count + 1] = feedback_after(&samplers, slot);
    }
    for (int i = 0; i < PENALTY_SAMPLERS; i++) {
        array_free(&penalties[i]);
    }
    array_free(&adjustments);
    array_free(&all);
    return token;
}

static ruling add_and_judge(run *self, reins_token token) {
    const world *in = self->in;
    token_list *tokens = &self->out.tokens;
    must(array_push(tokens, token));
    size_t start;
    size_t end;
    ruling out = {-1, REINS_RUNNING, UNCUT};
    if (reference_stop(in, tokens, &start, &end)) {
        size_t mark = reference_size(in, tokens, self->released);
        out = (ruling){reference_ban(in, tokens, end - 1, false), REINS_FINISH_STOP,
                       MAX(start, mark)};
    } else {
        out.ban = reference_ban(in, tokens, UNCUT, false);
        int repeat = repeat_from(self);
        out.ban = out.ban < 0 || (repeat >= 0 && repeat < out.ban) ? repeat : out.ban;
        bool full = (int)tokens->count == options_int(in->options, OPT_max_tokens);
        out.finish = vocab_is(in->vocab, token, REINS_PIECE_END) ? REINS_FINISH_STOP
                     : full                                      ? REINS_FINISH_LENGTH
                                                                 : REINS_RUNNING;
    }
    if (out.ban < 0 && out.finish != REINS_RUNNING) {
        out.ban = reference_ban(in, tokens, out.cut, true);
    }
    return out;
}

static void fall_back(run *self) {
    int position = (int)self->out.tokens.count - 1;
    exclude(self, position, -INFINITY, true);
    bool sweep = count_here(self, true) == 64;
    for (reins_token token = 0; sweep && token < self->in->vocab->count; token++) {
        if (add_and_judge(self, token).ban >= 0) {
            exclude(self, position, -INFINITY, true);
        }
        self->out.tokens.count = (size_t)position;
    }
}

static bool try_rewind(run *self, int position, float delta) {
    int limit = options_int(self->in->options, OPT_rewind_count_max);
    if (!self->in->can_truncate || position < self->released || position == NO_START ||
        self->rewinds == (limit < 0 ? 32 : limit)) {
        return false;
    }
    self->rewinds++;
    self->out.rewinds++;
    self->out.passes++;
    exclude(self, position, delta, false);
    return true;
}

/* Streams what the text of `count` tokens, up to `cut`, adds to what has been delivered. */
static void deliver(run *self, size_t count, size_t cut, bool ending) {
    buffer text = {0};
    reference_delivered(self->in, &(token_list){self->out.tokens.at, count, 0}, cut, ending, &text);
    size_t known = self->out.text.count;
    require(text.count >= known && !memcmp(text_of(&text), text_of(&self->out.text), known),
            "released text was taken back");
    if (text.count > known) {
        append(&self->out.stream, "%s%s", known > 0 ? "·" : "", text.at + known);
        append(&self->out.text, "%s", text.at + known);
    }
    array_free(&text);
}

static void step(run *self) {
    token_list *tokens = &self->out.tokens;
    reins_token token = draw(self);
    if (token == REINS_NO_TOKEN) {
        if (!try_rewind(self, (int)tokens->count - 1, -INFINITY)) {
            tokens->count = (size_t)self->released;
            self->out.finish = REINS_FINISH_DEAD_END;
        }
        return;
    }
    ruling judged = add_and_judge(self, token);
    if (judged.ban >= 0) {
        if (!try_rewind(self, judged.ban, (float)self->in->options->number[OPT_banned_bias])) {
            fall_back(self);
        }
        return;
    }
    self->out.passes++;
    self->out.finish = judged.finish;
    if (judged.finish != REINS_RUNNING) {
        deliver(self, tokens->count, judged.cut, true);
        return;
    }
    const reins_options *options = self->in->options;
    int hold =
        options_int(options, OPT_seqrep_rewind_length) * options_int(options, OPT_seqrep_merge);
    int most = MAX((int)tokens->count - (self->in->can_truncate ? hold : 0), 0);
    int safe = reference_safe(self->in, tokens, self->in->can_truncate, most);
    if (safe > self->released) {
        self->released = safe;
        self->rewinds = 0;
        deliver(self, (size_t)safe, UNCUT, false);
    }
}

result reference_run(const world *in, const token_list *prompt) {
    run self = {.in = in, .prompt = prompt};
    self.logits = malloc((size_t)in->vocab->count * sizeof *self.logits);
    must(self.logits && pool_init(&self.pool, in->vocab->count) && array_room(&self.out.tokens, 1));
    while (self.out.finish == REINS_RUNNING) {
        step(&self);
    }
    free(self.logits);
    pool_free(&self.pool);
    array_free(&self.exclusions);
    return self.out;
}
