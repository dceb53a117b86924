/* Which drafters to use, and their settings: spec_type and the flags beside it. */
#ifndef REINS_DRAFT_CONFIG_H
#define REINS_DRAFT_CONFIG_H

#include "core/options.h"

/* In the order in which they are asked, which is llama-server's. */
typedef enum {
    DRAFT_NONE,
    DRAFT_NGRAM_SIMPLE,
    DRAFT_NGRAM_MAP_K,
    DRAFT_NGRAM_MAP_K4V,
    DRAFT_NGRAM_MOD,
    DRAFT_SUFFIX,
    DRAFT_AUTO,

    /* These guess with a model: a small one, or a head on the large one's hidden states. */
    DRAFT_MODEL,
    DRAFT_MTP,
    DRAFT_EAGLE3,
    DRAFT_TYPES
} draft_type;

enum { DRAFT_MAX = 128 };

typedef struct {
    draft_type type;
    int32_t n_max; /* from 0 to DRAFT_MAX, and 0 for DRAFT_NONE */
    int32_t n_min; /* a shorter draft is dropped */
    float p_min;   /* a draft ends before a token with a lower chance */
    int32_t ngram_size_n, ngram_size_m, ngram_min_hits;
} draft_config;

typedef struct {
    draft_config lookups[DRAFT_AUTO]; /* the drafters that guess from the text so far */
    int32_t lookup_count;

    /* Asked where no lookup has a guess. Its type is DRAFT_NONE if there is none, and DRAFT_AUTO if
     * it is whatever head the model has, for as long as that pays. */
    draft_config model;
} draft_list;

/* Fails on a setting that no type uses, and on settings that contradict each other. */
reins_status draft_list_read(draft_list *list, const reins_options *options, reins_error *error);

/* Its type is DRAFT_NONE only if nothing is drafted. */
static inline const draft_config *draft_list_first(const draft_list *self) {
    return self->lookup_count > 0 ? &self->lookups[0] : &self->model;
}

/* The most tokens that any of its drafters guesses. */
int32_t draft_list_longest(const draft_list *self);

static inline bool draft_type_is_head(draft_type type) {
    return type == DRAFT_MTP || type == DRAFT_EAGLE3 || type == DRAFT_AUTO;
}

/* As users spell it. */
const char *draft_type_name(draft_type type);

#endif
