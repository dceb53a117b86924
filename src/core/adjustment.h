/* What the controls do to the logits: a short list of changes, never a pass over the row. */
#ifndef REINS_ADJUSTMENT_H
#define REINS_ADJUSTMENT_H

#include "core/array.h"
#include "reins.h"

/* Far beyond what forces a token, and far below what a sum of floats overflows at. */
#define BIAS_LIMIT 1e12

typedef enum { BY_LOGIT_BIAS, BY_IGNORE_EOS, BY_SCRIPT, BY_BAN } adjustment_source;

typedef struct {
    reins_token token;
    float delta; /* -INFINITY is a mask, which no other adjustment can lift */
    adjustment_source by;
    int32_t detail; /* BY_SCRIPT: the line */
} adjustment;

typedef ARRAY(adjustment) adjustment_list;

#endif
