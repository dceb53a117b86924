#include "core/draft/odds.h"

#include <math.h>

enum {
    BASE,
    MATCH,
    SHORT_MATCH,
    FULL_MATCH,
    DISSENT,
    VOTERS,
    RESUMES,
    RESUMES_SHORT,
    FORM,
    EDIT_STARTS,
    EDIT_GOES_ON,
    EDIT_RECURS
};

/* In log odds. docs/reference/drafters.md says what they were fitted to. */
static const float fitted[ODDS_SIGNS] = {
    [BASE] = 0.26F,     [MATCH] = 2.66F,       [SHORT_MATCH] = -3.02F, [FULL_MATCH] = -0.29F,
    [DISSENT] = -2.52F, [VOTERS] = 1.76F,      [RESUMES] = 0.45F,      [RESUMES_SHORT] = 0.27F,
    [FORM] = 1.10F,     [EDIT_STARTS] = 0.34F, [EDIT_GOES_ON] = 3.90F, [EDIT_RECURS] = 1.35F,
};

static const float STEP = 0.04F;
static const float LOG_ODDS_MAX = 7;

odds_signs signs_of_vote(const place_vote *vote, float form) {
    int32_t match = vote->leader.match;
    float nearness = (float)vote->leader.nearness / (float)NEARNESS_MAX;
    float shortness = 1 / (float)(1 + match);
    return (odds_signs){{
        [BASE] = 1,
        [MATCH] = sqrtf((float)match / (float)MATCH_MAX),
        [SHORT_MATCH] = shortness,
        [FULL_MATCH] = (float)(match == MATCH_MAX),
        [DISSENT] = sqrtf(1 - vote->share),
        [VOTERS] = 1 - 1 / sqrtf((float)vote->voters),
        [RESUMES] = nearness,
        [RESUMES_SHORT] = nearness * shortness,
        [FORM] = form,
    }};
}

odds_signs signs_of_edit(int32_t times, int32_t done) {
    return (odds_signs){{[EDIT_STARTS] = (float)(done == 0),
                         [EDIT_GOES_ON] = (float)(done > 0),
                         [EDIT_RECURS] = (float)(times > 1)}};
}

float odds_chance(const odds_model *self, const odds_signs *seen) {
    float sum = 0;
    for (int i = 0; i < ODDS_SIGNS; i++) {
        sum += (fitted[i] + self->shifts[i]) * seen->at[i];
    }
    return 1 / (1 + expf(-MIN(MAX(sum, -LOG_ODDS_MAX), LOG_ODDS_MAX)));
}

void odds_learn(odds_model *self, const odds_signs *seen, bool right) {
    float step = STEP * ((float)right - odds_chance(self, seen));
    for (int i = 0; i < ODDS_SIGNS; i++) {
        self->shifts[i] += step * seen->at[i];
    }
}
