/* ggml's devices and their buffer types. */
#ifndef REINS_LLAMA_DEVICES_H
#define REINS_LLAMA_DEVICES_H

#include "core/array.h"
#include "reins.h"

#include <llama.h>

/* Loads the dynamic back ends and starts libllama, once for the process. */
void devices_start(void);

/* Adds the devices of the llama.cpp RPC server at HOST:PORT, for the whole process. */
reins_status devices_add_server(slice address, reins_error *error);

/* Each fails with the names that exist. */
reins_status devices_find(slice name, ggml_backend_dev_t *device, reins_error *error);
reins_status devices_find_buffer_type(slice name, ggml_backend_buffer_type_t *type,
                                      reins_error *error);

typedef struct {
    int32_t count;
    double free_memory;       /* bytes, over all of them */
    double least_free_memory; /* on any one */
} gpu_summary;

/* The GPUs that get layers of a model loaded with `params`. */
gpu_summary devices_in_use(const struct llama_model_params *params);

/* Whether libllama leaves this CPU's AVX2 unused. */
bool devices_cpu_build_is_slow(void);

#endif
