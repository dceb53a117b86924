/* The samplers by name, and the order that the option `samplers` gives them. */
#ifndef REINS_ORDER_H
#define REINS_ORDER_H

#include "core/options.h"

/* In the default order, which is llama.cpp's. */
typedef enum {
    SAMPLER_PENALTIES,
    SAMPLER_DRY,
    SAMPLER_SEQREP,
    SAMPLER_TOP_N_SIGMA,
    SAMPLER_TOP_K,
    SAMPLER_TAIL_FREE,
    SAMPLER_TYPICAL,
    SAMPLER_TOP_P,
    SAMPLER_MIN_P,
    SAMPLER_XTC,
    SAMPLER_TEMPERATURE,
    SAMPLER_ADAPTIVE_P,
    SAMPLER_COUNT,
} sampler_id;

/* The first few only apply a list of adjustments. */
#define PENALTY_SAMPLERS (SAMPLER_SEQREP + 1)

typedef struct {
    sampler_id at[SAMPLER_COUNT];
    int count;
    unsigned members; /* a bit for each */
} sampler_order;

static inline bool order_has(const sampler_order *self, sampler_id sampler) {
    return self->members >> sampler & 1;
}

/* Reads names, or llama.cpp's letters. Seqrep, which other engines' clients can't name, comes first
 * if it is left out. */
reins_status order_parse(sampler_order *self, slice text, reins_error *error);

/* The order that the options give, or the default. */
sampler_order order_of_options(const reins_options *options);

const char *sampler_name(sampler_id sampler);

/* The sampler that a setting belongs to, or SAMPLER_COUNT. */
sampler_id sampler_of_setting(option_id setting);

#endif
