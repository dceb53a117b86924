/* What is wrong with a GGUF file, in a user's terms. `kind` is a word such as "model". */
#ifndef REINS_LLAMA_GGUF_FILE_H
#define REINS_LLAMA_GGUF_FILE_H

#include "reins.h"

#include <stdbool.h>

/* Checks that the file can be read and starts as a GGUF does. */
reins_status gguf_file_check(const char *kind, const char *path, reins_error *error);

/* Checks that it is whole, with all its parts. This reads the header, which for a model
 * is slow enough to leave until libllama has refused the file. */
reins_status gguf_file_diagnose(const char *kind, const char *path, reins_error *error);

/* The same, and unless `sum` is NULL mixes into it a hash of a thousand places spread over the
 * weights of each part. Saved slots hold it, so it must not change between releases. */
reins_status gguf_file_checksum(const char *kind, const char *path, uint64_t *sum,
                                reins_error *error);

/* Whether the model has a layer for multi-token prediction, of an architecture whose head Reins is
 * tested with. libllama aborts on some of the others. */
bool gguf_file_has_tested_head(const char *path);

#endif
