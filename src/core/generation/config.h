/* The options that a generation starts with and never changes. */
#ifndef REINS_GENERATION_CONFIG_H
#define REINS_GENERATION_CONFIG_H

#include "core/draft/config.h"
#include "core/reasoning/budget.h"
#include "core/reasoning/tags.h"
#include "core/repetition/seqrep.h"
#include "core/sampler/order.h"
#include "core/words/loops.h"
#include "core/words/reuse.h"

typedef struct {
    double base[SETTING_COUNT];
    sampler_order order;
    seqrep_config seqrep;
    loop_config loops;
    reuse_config reuse;
    draft_list drafts;
    int64_t seed;
    int32_t max_tokens;
    int32_t rewind_limit; /* 0 where bans may not rewind */
    int32_t pattern_hold; /* most tokens held for a pattern */
    int32_t n_probs;
    int32_t prefill_bytes; /* negative if nobody knows */
    bool script_follows_prefill;
    reasoning_budget budget;
    float banned_bias;
    int32_t banned_n;
    bool soft_bans;
    float soft_bias;
    bool bans_apply[SECTION_COUNT];
    bool post_sampling_probs;
    bool guards_loops;
    bool ignore_eos;
    bool special;
    bool stops_answer_only, reasons_only_first;
} generation_config;

/* Fails on options that contradict each other. Draws the seed if it is to be random. */
reins_status config_read(generation_config *config, const reins_options *options,
                         reins_error *error);

#endif
