#include "core/generation/draft.h"

#include "core/clock.h"
#include "core/generation/guesses.h"
#include "core/generation/trace.h"

#include <math.h>
#include <string.h>

/* A script's bias from here up is taken to force its token, and one this far down to rule it out.
 */
#define DECISIVE_BIAS 100.0F

void drafting_init(drafting *self, const draft_list *list, history *past) {
    for (int32_t i = 0; i < list->lookup_count; i++) {
        drafter_init(&self->guessers[i], &list->lookups[i], past);
    }
}

void drafting_free(drafting *self) {
    for (size_t i = 0; i < COUNT_OF(self->guessers); i++) {
        drafter_free(&self->guessers[i]);
    }
    grammar_hint_free(&self->hint);
    array_free(&self->hinted);
}

/* The token that the budget, a rule or the script leaves no alternative to, or REINS_NO_TOKEN. */
static reins_token forced_next(const in_force *now) {
    if (now->written != REINS_NO_TOKEN) {
        return now->written;
    }
    reins_token forced = now->forced;
    for (size_t i = 0; i < now->adjustments.count; i++) {
        const adjustment *bias = &now->adjustments.at[i];
        if ((bias->by != BY_SCRIPT && bias->by != BY_RULE) || bias->delta < DECISIVE_BIAS ||
            bias->token == forced ||
            adjustment_total(&now->adjustments, bias->token) < DECISIVE_BIAS) {
            continue;
        }
        if (forced != REINS_NO_TOKEN) {
            return REINS_NO_TOKEN;
        }
        forced = bias->token;
    }
    return forced;
}

/* Adds the token, and says whether it could be chosen with more to follow. */
static bool try_token(reins_generation *of, reins_token token) {
    const in_force *now = &of->now;
    bool allowed = adjustment_total(&now->adjustments, token) > -DECISIVE_BIAS &&
                   (now->allowlist == 0 || allow_cursor_bias(&of->allowed, token) > -INFINITY) &&
                   (!now->has_grammar || grammar_cursor_allows(&of->grammar, token));
    verdict judged;
    return (allowed || token == now->written) && verdict_on(of, token, &judged) &&
           judged.objection == NO_OBJECTION && judged.finish == REINS_RUNNING;
}

/* The likelier of the grammar's guess and a lookup's. Where they agree, it is likelier than either.
 */
static guess guess_without_model(draft *self, draft_origin *origin) {
    draft_origin lookup = FROM_LOOKUP;
    guess hinted = guess_by_grammar(self, origin);
    guess found = guess_by_lookup(self, &lookup);
    if (found.token == hinted.token) {
        return (guess){found.token, 1 - (1 - found.chance) * (1 - hinted.chance)};
    }
    bool is_better = hinted.token == REINS_NO_TOKEN ||
                     (found.token != REINS_NO_TOKEN && found.chance > hinted.chance &&
                      grammar_cursor_allows(&self->of->grammar, found.token));
    *origin = is_better ? lookup : *origin;
    return is_better ? found : hinted;
}

static bool extend(draft *self, draft_origin *origin) {
    reins_generation *of = self->of;
    drafting *drafts = &of->drafts;
    if (!work_may_go_on(&of->work) || !generation_derive_biases(of)) {
        return false;
    }
    guess next = {forced_next(&of->now), 1};
    choice drawn = {0};
    *origin = FROM_CONTROLS;
    if (next.token == REINS_NO_TOKEN) {
        *origin = FROM_LOOKUP;
        next = guess_without_model(self, origin);
    }
    if (next.token == REINS_NO_TOKEN && drafts->model && !of->work.has_yielded) {
        *origin = FROM_MODEL;
        next = guess_by_model(self, &drawn);
    }
    if (next.token == REINS_NO_TOKEN || of->work.has_yielded || !try_token(of, next.token) ||
        (drawn.leaves_record &&
         !draw_log_add(&of->draws, generation_length(of) - 1, drawn.learnt, &of->now.choices))) {
        return false;
    }
    proposal_follow(&self->looked_up, next.token);
    proposal_follow(&self->hinted, next.token);
    self->taken[*origin]++;
    self->chance *= next.chance;
    drafts->origins[drafts->count] = (uint8_t)*origin;
    drafts->tokens[drafts->count++] = next.token;
    work_end_unit(&of->work);
    return true;
}

/* The draft ends before the first guess of a drafter that made fewer than its n_min. */
static void heed_n_min(const draft *self, draft_origin origin, const draft_config *config) {
    drafting *drafts = &self->of->drafts;
    const uint8_t *first = memchr(drafts->origins, (int)origin, (size_t)drafts->count);
    if (first && self->taken[origin] < config->n_min) {
        drafts->count = (int32_t)(first - drafts->origins);
    }
}

static void make_draft(reins_generation *of, const float *costs, int32_t capacity) {
    drafting *drafts = &of->drafts;
    const draft_list *list = &of->config.drafts;
    draft made = {.of = of, .costs = costs, .capacity = capacity, .chance = 1};
    draft_origin origin = FROM_LOOKUP;
    double before = clock_ms();
    for (bool goes_on = true; goes_on && drafts->count < capacity;) {
        goes_on = extend(&made, &origin);
        double now = clock_ms();
        drafts->tallies[origin].ms += now - before;
        before = now;
    }
    heed_n_min(&made, FROM_MODEL, &list->model);
    for (int32_t i = 0; i < list->lookup_count; i++) {
        heed_n_min(&made, FROM_LOOKUP + i, &list->lookups[i]);
    }
    /* The misses of a source that isn't used fade, so a bad stretch doesn't end its use for good.
     */
    for (int each = FROM_MODEL; each <= FROM_GRAMMAR_END; each++) {
        drafts->tallies[each].misses *= made.taken[each] == 0 ? 0.99F : 1;
    }
    generation_truncate(of, generation_start(of) + drafts->position);
    /* What failed on a guess will fail again if that token is really chosen. */
    of->fault.status = REINS_OK;
}

int32_t reins_generation_draft(reins_generation *generation, const float *costs,
                               reins_token *tokens, int32_t capacity) {
    if (generation->progress.call != CALL_NONE) {
        return 0;
    }
    drafting *drafts = &generation->drafts;
    drafts->position = MAX(generation_length(generation) - generation_start(generation), 0);
    drafts->count = drafts->verified = 0;
    if (draft_list_first(&generation->config.drafts)->type == DRAFT_NONE ||
        generation->finish != REINS_RUNNING) {
        return 0;
    }
    work_begin_call(&generation->work);
    if (prefill_read(generation, NULL) == REINS_OK) { /* else the next sample tries again */
        make_draft(generation, costs, MIN(capacity, DRAFT_MAX));
    }
    (void)generation_end_call(generation, REINS_OK); /* a draft that yields just ends there */
    if (drafts->count > 0 && !trace_draft(generation)) {
        drafts->count = 0;
    }
    for (int32_t i = 0; i < drafts->count; i++) {
        tokens[i] = drafts->tokens[i];
        drafts->tallies[drafts->origins[i]].drafted++;
    }
    return drafts->count;
}

void reins_generation_draft_model(reins_generation *generation, reins_draft_model model,
                                  void *user) {
    generation->drafts.model = model;
    generation->drafts.user = user;
}

void generation_set_model_cost(reins_generation *generation, float cost) {
    generation->drafts.model_cost = cost;
}

void generation_share_memory(reins_generation *generation, draft_memory *memory) {
    _Static_assert(FROM_GRAMMAR + MEMORY_RECORDS - 1 == FROM_GRAMMAR_END, "one for each");
    generation->drafts.memory = memory;
    for (int i = 0; i < MEMORY_RECORDS; i++) {
        generation->drafts.tallies[FROM_GRAMMAR + i].hits = memory->records[i].hits;
        generation->drafts.tallies[FROM_GRAMMAR + i].misses = memory->records[i].misses;
    }
    for (int32_t i = 0; i < generation->config.drafts.lookup_count; i++) {
        drafter_share(&generation->drafts.guessers[i], &memory->ngrams);
    }
}

void generation_remember_reply(const reins_generation *generation, draft_memory *memory) {
    for (int i = 0; generation->drafts.memory == memory && i < MEMORY_RECORDS; i++) {
        memory->records[i].hits = generation->drafts.tallies[FROM_GRAMMAR + i].hits;
        memory->records[i].misses = generation->drafts.tallies[FROM_GRAMMAR + i].misses;
    }
    const draft_list *list = &generation->config.drafts;
    if (list->lookup_count > 0 && list->lookups[list->lookup_count - 1].type == DRAFT_AUTO &&
        history_length(&generation->repeats.past) > generation->repeats.prompt_length) {
        draft_memory_add(memory, &generation->repeats.past.tokens,
                         generation->repeats.prompt_length);
    }
}

static bool is_of_grammar(draft_origin origin) {
    return origin >= FROM_GRAMMAR && origin <= FROM_GRAMMAR_END;
}

const char *draft_origin_name(const reins_generation *generation, draft_origin origin) {
    const draft_list *list = &generation->config.drafts;
    draft_type of_model = list->model.type == DRAFT_AUTO ? DRAFT_MTP : list->model.type;
    for (int32_t i = 0; i < list->lookup_count; i++) {
        if (origin == FROM_LOOKUP + i) {
            return draft_type_name(list->lookups[i].type);
        }
    }
    return origin == FROM_CONTROLS ? "forced"
           : is_of_grammar(origin) ? "grammar"
                                   : draft_type_name(of_model);
}

void drafting_note(drafting *self, reins_step step) {
    static const float memory = 0.97F;
    if (self->verified >= self->count) {
        return;
    }
    draft_tally *tally = &self->tallies[self->origins[self->verified]];
    bool agrees = step.position == self->position + self->verified &&
                  step.token == self->tokens[self->verified];
    tally->hits = tally->hits * memory + (float)agrees;
    tally->misses = tally->misses * memory + (float)!agrees;
    tally->accepted += agrees;
    self->verified = agrees ? self->verified + 1 : self->count;
}

int64_t drafting_stat(const drafting *self, const char *name) {
    static const struct {
        const char *prefix;
        int first, last;
    } shares[] = {{"forced_", FROM_CONTROLS, FROM_CONTROLS},
                  {"grammar_", FROM_GRAMMAR, FROM_GRAMMAR_END},
                  {"model_", FROM_MODEL, FROM_MODEL},
                  {"", 0, DRAFT_ORIGINS - 1}};
    size_t share = 0;
    while (strncmp(name, shares[share].prefix, strlen(shares[share].prefix)) != 0) {
        share++;
    }
    name += strlen(shares[share].prefix);
    draft_tally sum = {0};
    for (int origin = shares[share].first; origin <= shares[share].last; origin++) {
        sum.drafted += self->tallies[origin].drafted;
        sum.accepted += self->tallies[origin].accepted;
        sum.ms += self->tallies[origin].ms;
    }
    return strcmp(name, "drafted") == 0    ? sum.drafted
           : strcmp(name, "accepted") == 0 ? sum.accepted
           : strcmp(name, "draft_ns") == 0 ? (int64_t)(sum.ms * 1e6)
                                           : -1;
}
