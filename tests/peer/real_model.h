/* A model on libllama for tests that are given one, and its logits with nothing ever taken back. */
#ifndef REINS_REAL_MODEL_H
#define REINS_REAL_MODEL_H

#include "engine/llama/llama_backend.h"
#include "support/testing.h"

backend *open_as(const llama_backend_request *request);
backend *open_model(const char *path, const reins_options *options, int32_t sequence_count);

/* Reads the tokens into sequence 0, which must be empty and is left so. Returns the row of logits
 * after each, for the caller to free. */
float *decode_afresh(backend *model, const token_list *tokens);

/* The largest difference between two rows, or INFINITY if either has a NaN. */
double row_gap(const backend *model, const float *a, const float *b);

#endif
