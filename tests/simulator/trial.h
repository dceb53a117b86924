/* One world through the real decode loop, held to the slow reference and to the promises. */
#ifndef REINS_SIMULATOR_TRIAL_H
#define REINS_SIMULATOR_TRIAL_H

#include "support/testing.h"

/* What the runs so far have met with. */
typedef enum {
    MET_RUN,
    MET_REWIND,
    MET_DEAD_END,
    MET_THIRD_PHASE,
    MET_PATTERN_REWIND,
    MET_SOFT_BAN,
    MET_REWIND_IN_REASONING,
    MET_SPENT_BUDGET,
    MET_GRAMMAR_REWIND,
    MET_INVALID_VALUE,
    MET_ALLOWLIST_REWIND,
    MET_CALL_REWIND,
    MET_ACCEPTED,
    MET_REFUSED,
    MET_HOSTILE_DRAFTS,
    MET_MODEL_DRAFTS,
    MET_RESTORE,
    MET_YIELD,
    MET_CUT,
    MET_CUT_IN_MATCH,
    MET_CUT_IN_GRAMMAR,
    MET_LOOK_BACK,
    MET_RULES,
    MET_RULE_REPLACE,
    MET_RULE_WRITE,
    MET_RULE_END,
    MET_RULE_SPACE,
    MET_RULE_REDRAW,
    MET_LOOP,
    MET_REUSE,
    MET_COUNT,
} encounter;

void trial_run(dice *from, long met[MET_COUNT]);

#endif
