/* How a generation ended, and what it took. */
#ifndef REINS_SERVER_OUTCOME_H
#define REINS_SERVER_OUTCOME_H

#include "engine/engine.h"

typedef struct {
    int64_t prompt, cached, generated; /* tokens; `prompt` are those that were decoded */
    int64_t media_encoded;             /* spans */
    int64_t rewinds, drafts, drafted, accepted;
    double prompt_ms, generate_ms, control_ms;
} usage_totals;

typedef struct {
    reins_finish finish;
    reins_error error; /* why it was cancelled, unless the status is REINS_OK */
    bool overflowed;   /* or its reader fell too far behind */
    bool filled_context;
    slice stop; /* the stop string that ended it, in its options; or empty */
    int32_t slot;
    int64_t seed;
    usage_totals usage;
} outcome;

usage_totals usage_of(const job *running);
outcome outcome_of(const job *done, const reins_options *options);

/* 0 where there is nothing to divide by. */
static inline double ratio_of(double amount, double per) {
    return per > 0 ? amount / per : 0;
}

void usage_add(usage_totals *to, const outcome *more);

#endif
