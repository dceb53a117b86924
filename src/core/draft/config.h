/* Which drafter to use, and its settings: spec_type and the flags beside it. */
#ifndef REINS_DRAFT_CONFIG_H
#define REINS_DRAFT_CONFIG_H

#include "core/options.h"

typedef enum {
    DRAFT_NONE,
    DRAFT_NGRAM_SIMPLE,
    DRAFT_NGRAM_MAP_K,
    DRAFT_NGRAM_MAP_K4V,
    DRAFT_NGRAM_MOD,
    DRAFT_SUFFIX,
    DRAFT_MODEL,
    DRAFT_AUTO,
} draft_type;

enum { DRAFT_MAX = 128 };

typedef struct {
    draft_type type;
    int32_t n_max; /* from 0 to DRAFT_MAX, and 0 for DRAFT_NONE */
    int32_t n_min; /* a shorter draft is dropped */
    float p_min;   /* a draft ends before a token with a lower chance */
    int32_t ngram_size_n, ngram_size_m, ngram_min_hits;
} draft_config;

/* Fails on a setting that the type doesn't use, and on settings that contradict each other. */
reins_status draft_config_read(draft_config *config, const reins_options *options,
                               reins_error *error);

/* As users spell it. */
const char *draft_type_name(draft_type type);

#endif
