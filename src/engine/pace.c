#include "engine/pace.h"

#include <math.h>

/* What a sample leaves of the weight of those before it, and how many an estimate is worth. */
#define MEMORY 0.9F
#define ESTIMATE_WEIGHT 2.0F
/* Without batches to measure, their cost fades too, so a busy moment can't end drafting for good.
 */
#define IDLE_MEMORY 0.99F

static void add(fading_mean *self, float sample) {
    *self = (fading_mean){self->sum * MEMORY + sample, self->weight * MEMORY + 1};
}

static float mean_beside(fading_mean self, float estimate) {
    return (self.sum + estimate * ESTIMATE_WEIGHT) / (self.weight + ESTIMATE_WEIGHT);
}

void pace_note(pace *self, int32_t tokens, double ms) {
    if (tokens == 1) {
        add(&self->single_ms, (float)ms);
        self->head_cost.sum *= IDLE_MEMORY;
        self->head_cost.weight *= IDLE_MEMORY;
        self->token_cost.sum *= IDLE_MEMORY;
        self->token_cost.weight *= IDLE_MEMORY;
    } else if (tokens <= DRAFT_MAX + 1 && self->single_ms.sum > 0) {
        /* Anything outside these bounds is the machine's noise. */
        float cost = (float)ms * self->single_ms.weight / self->single_ms.sum;
        cost = fminf(fmaxf(cost, 1), 1.25F * (float)tokens);
        add(&self->costs[tokens - 1], cost);
        add(&self->token_cost, (cost - 1) / (float)(tokens - 1));
    }
}

void pace_costs(const pace *self, float token_cost, float *costs, int32_t count) {
    float each = mean_beside(self->token_cost, token_cost);
    for (int32_t more = 0; more <= count; more++) {
        costs[more] = mean_beside(self->costs[more], 1 + each * (float)more);
    }
}

void pace_note_head(pace *self, double ms) {
    if (self->single_ms.sum > 0) {
        add(&self->head_cost, fminf((float)ms * self->single_ms.weight / self->single_ms.sum, 1));
    }
}

float pace_head_cost(const pace *self) {
    static const float usual = 0.1F; /* one layer of many, and the output layer */
    return mean_beside(self->head_cost, usual);
}

void pace_shared_costs(const pace *self, float token_cost, shared_pass pass, float *costs,
                       int32_t count) {
    float each = mean_beside(self->token_cost, token_cost);
    float tokens_per_time = (float)pass.jobs / (1 + each * (float)(pass.jobs - 1));
    float further_pass = pass.splits_uneven ? fmaxf(0, 1 - each) : 0;
    costs[0] = 1;
    for (int32_t more = 1; more <= count; more++) {
        costs[more] = 1 + (further_pass + (each + pass.guess_cost) * (float)more) * tokens_per_time;
    }
}
