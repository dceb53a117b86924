/* Input for the benchmarks, the same on every run. */
#ifndef REINS_BENCH_WORKLOAD_H
#define REINS_BENCH_WORKLOAD_H

#include "core/options.h"
#include "engine/backend.h"

/* A benchmark takes the rows in turn, so no two tokens in a row see the same logits. */
enum { WORKLOAD_ROWS = 32 };

typedef enum { LOGITS_PEAKED, LOGITS_FLAT } logits_shape;

/* Word-like tokens. NULL if memory runs out. */
reins_vocab *workload_vocab(int32_t size);

/* Fills WORKLOAD_ROWS rows. Peaked ones are like a real model's: a bulk with deviation 2.5, and 64
 * tokens far above it. Flat ones are a bulk with deviation 1, and nothing else. */
void workload_logits(float *rows, int32_t size, logits_shape shape);

/* Fills WORKLOAD_ROWS rows with a model's logits over the end of a paragraph. */
reins_status workload_record(backend *model, float *rows, reins_error *error);

/* Appends a made-up history: tokens by Zipf's law, and now and then a few copied from before. */
bool workload_history(token_list *tokens, size_t count);

/* Adds word-like banned strings, which the tokens often start and seldom complete. */
reins_status workload_bans(reins_options *options, int count, reins_error *error);

#endif
