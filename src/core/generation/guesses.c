#include "core/generation/guesses.h"

#include "core/clock.h"

#include <math.h>
#include <string.h>

/* For a host that gives no costs. */
#define USUAL_TOKEN_COST 0.25F
/* A draft model's own pass isn't free, so its token must be at least this likely to be accepted. */
#define MODEL_CHANCE_MIN 0.3F

static const guess NO_GUESS = {REINS_NO_TOKEN, 0};

/* What the nth drafted token adds to a pass, as a share of a pass without any. */
static float cost_of(const draft *self, int32_t nth) {
    return self->costs ? (self->costs[nth] - self->costs[nth - 1]) / self->costs[0]
                       : USUAL_TOKEN_COST;
}

/* An accepted token saves a pass. Keeps as many guesses as are expected to save most, and returns
 * what they save. */
static float keep_what_pays(const draft *self, proposal *made) {
    int32_t before = self->of->drafts.count;
    int32_t best = 0;
    float best_gain = 0;
    float gain = 0;
    float chance = self->chance;
    for (int32_t count = 1; count <= made->count; count++) {
        chance *= made->at[count - 1].chance;
        gain += chance - cost_of(self, before + count);
        best = gain > best_gain ? count : best;
        best_gain = MAX(gain, best_gain);
    }
    made->count = best;
    return best_gain;
}

static guess next_of(const proposal *self, draft_origin *origin) {
    if (self->used == self->count) {
        return NO_GUESS;
    }
    *origin = self->origins[self->used];
    return self->at[self->used];
}

/* By its recent record, and before it has one by `usual`. */
static float chance_of(const draft *self, draft_origin origin, float usual) {
    static const float usual_weight = 5;
    const draft_tally *tally = &self->of->drafts.tallies[origin];
    return (tally->hits + usual * usual_weight) / (tally->hits + tally->misses + usual_weight);
}

/* ---- From the text so far, and from earlier replies ---- */

static void ask_memory(draft *self, const draft_config *config, int32_t room, float own_gain) {
    proposal recalled;
    recalled.count = draft_memory_guess(self->of->drafts.memory, &self->of->repeats.past.tokens,
                                        config->p_min, recalled.at, room);
    /* A reply differs from an earlier one wherever their prompts do, which no match foretells. */
    static const float same_so_far = 0.93F;
    for (int32_t i = 0; i < recalled.count; i++) {
        recalled.at[i].chance *= same_so_far;
    }
    if (keep_what_pays(self, &recalled) > own_gain) {
        self->looked_up.count = recalled.count;
        memcpy(self->looked_up.at, recalled.at, (size_t)recalled.count * sizeof *recalled.at);
    }
}

static void ask_lookup(draft *self, int32_t index) {
    reins_generation *of = self->of;
    const draft_config *config = &of->config.drafts.lookups[index];
    proposal *made = &self->looked_up;
    int32_t room =
        MIN(config->n_max - self->taken[FROM_LOOKUP + index], self->capacity - of->drafts.count);
    int32_t settled = of->repeats.prompt_length + of->record.released - generation_start(of);
    made->count = room;
    if (room <= 0 ||
        !drafter_propose(&of->drafts.guessers[index], settled, made->at, &made->count)) {
        made->count = 0;
        return;
    }
    if (config->type == DRAFT_AUTO || config->type == DRAFT_SUFFIX) {
        float gain = keep_what_pays(self, made);
        if (config->type == DRAFT_AUTO && of->drafts.memory) {
            ask_memory(self, config, room, gain);
        }
    }
    memset(made->origins, FROM_LOOKUP + index, (size_t)made->count);
}

guess guess_by_lookup(draft *self, draft_origin *origin) {
    proposal *made = &self->looked_up;
    if (!made->is_current) {
        made->is_current = true;
        made->count = made->used = 0;
        for (int32_t i = 0; made->count == 0 && i < self->of->config.drafts.lookup_count; i++) {
            ask_lookup(self, i);
        }
    }
    return next_of(made, origin);
}

/* ---- From the grammar ---- */

/* Of the token that spells these bytes of the hint. */
static draft_origin origin_in(const grammar_hint *hint, size_t start, size_t end) {
    if (memchr(hint->grounds + start, HINT_KEY, end - start)) {
        return FROM_GRAMMAR_KEY;
    }
    if (hint->is_open && end == (size_t)hint->size) {
        return FROM_GRAMMAR_END;
    }
    return memchr(hint->grounds + start, HINT_HABIT, end - start) ? FROM_GRAMMAR_HABIT
                                                                  : FROM_GRAMMAR;
}

/* The hint is spelled as the model's tokenizer spells it, which is how the model mostly writes. */
static void ask_grammar(draft *self) {
    static const float usual[] = {[FROM_GRAMMAR] = 0.95F,
                                  [FROM_GRAMMAR_HABIT] = 0.85F,
                                  [FROM_GRAMMAR_KEY] = 0.7F,
                                  [FROM_GRAMMAR_END] = 0.75F};
    reins_generation *of = self->of;
    grammar_hint *hint = &of->drafts.hint;
    token_list *tokens = &of->drafts.hinted;
    proposal *made = &self->hinted;
    grammar_hint_find(hint, &of->grammar);
    tokens->count = 0;
    if (hint->size == 0 || vocab_spell(of->vocab, (slice){hint->bytes, (size_t)hint->size}, tokens,
                                       NULL) != REINS_OK) {
        return;
    }
    int32_t count = MIN((int32_t)tokens->count, self->capacity - of->drafts.count);
    for (size_t start = 0, end; made->count < count; start = end, made->count++) {
        reins_token token = tokens->at[made->count];
        end = start + vocab_text(of->vocab, token).size;
        draft_origin origin = origin_in(hint, start, end);
        made->origins[made->count] = (uint8_t)origin;
        made->at[made->count] = (guess){token, chance_of(self, origin, usual[origin])};
    }
    keep_what_pays(self, made);
}

guess guess_by_grammar(draft *self, draft_origin *origin) {
    proposal *made = &self->hinted;
    if (!made->is_current) {
        made->is_current = true;
        made->count = made->used = 0;
        if (self->of->now.has_grammar) {
            ask_grammar(self);
        }
    }
    return next_of(made, origin);
}

/* ---- From a model ---- */

/* One that was asked for by name guesses at least once. */
static bool is_model_worth_asking(const draft *self, float chance) {
    const drafting *drafts = &self->of->drafts;
    const draft_config *config = &self->of->config.drafts.model;
    /* A head needs a pass for each token of the draft so far, whoever guessed it. */
    int32_t made = draft_type_is_head(config->type) ? drafts->count : self->taken[FROM_MODEL];
    if (!drafts->model || made >= config->n_max) {
        return false;
    }
    float calls = (float)(1 + made - self->taken[FROM_MODEL]);
    float needed =
        fmaxf(cost_of(self, drafts->count + 1) + calls * drafts->model_cost, MODEL_CHANCE_MIN);
    bool is_first = self->taken[FROM_MODEL] < MAX(config->n_min, 1);
    return (is_first && config->type != DRAFT_AUTO) || self->chance * chance >= needed;
}

/* Draws from the model's logits with the settings and the noise that the real ones will meet. So it
 * often agrees where it isn't sure, and how often is measured. */
guess guess_by_model(draft *self, choice *drawn) {
    reins_generation *of = self->of;
    const drafting *drafts = &of->drafts;
    float chance = chance_of(self, FROM_MODEL, 0.8F);
    if (!is_model_worth_asking(self, chance)) {
        return NO_GUESS;
    }
    double before = clock_ms();
    token_list generated = generation_tokens_from(of, generation_start(of));
    const float *logits = drafts->model(drafts->user, generated.at, (int32_t)generated.count);
    work_excuse(&of->work, clock_ms() - before);
    if (!logits || pool_load(&of->pool, logits, POOL_LOWEST) != REINS_NO_TOKEN ||
        pool_top(&of->pool) == -INFINITY) {
        return NO_GUESS;
    }
    if (of->config.drafts.model.p_min > 0) {
        softmax all = mass_softmax(&of->pool);
        if (exp(mass_logprob(&all, pool_top(&of->pool))) < of->config.drafts.model.p_min) {
            return NO_GUESS;
        }
    }
    return generation_derive_for_draw(of) && choose(of, drawn) ? (guess){drawn->token, chance}
                                                               : NO_GUESS;
}
