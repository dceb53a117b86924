/* A loaded model that can generate text. */
#ifndef REINS_LLAMA_MODEL_H
#define REINS_LLAMA_MODEL_H

#include "engine/llama/cache_shape.h"
#include "engine/llama/devices.h"
#include "engine/llama/llama_backend.h"
#include "engine/llama/metadata.h"
#include "engine/llama/placement.h"
#include "engine/llama/suppressed.h"

typedef struct {
    struct llama_model *llama;
    metadata metadata;
    placement placement;
    suppressed_tokens suppressed; /* none with only the vocabulary */
    bool has_own_head;            /* that was loaded with it */
    char name[METADATA_TEXT_MAX];
    gpu_summary gpus;   /* with the memory that the weights left free */
    double host_memory; /* likewise */
    cache_shape cache;  /* set by context_open */
} loaded_model;

/* Fills a zeroed `self`, which needs freeing even after a failure. */
reins_status model_load(loaded_model *self, const llama_backend_request *request,
                        reins_error *error);
void model_free(loaded_model *self);

/* An estimate of the back end's `token_cost`. */
float model_token_cost(const loaded_model *self);

static inline bool is_interrupted(const volatile sig_atomic_t *flag) {
    return flag && *flag != 0;
}

#endif
