/* A model's metadata, as `override_kv` changes it. libllama applies overrides to what it reads
 * itself, but not to what it reports. */
#ifndef REINS_LLAMA_METADATA_H
#define REINS_LLAMA_METADATA_H

#include "core/array.h"
#include "reins.h"

#include <llama.h>

enum { METADATA_TEXT_MAX = 256 };

typedef struct {
    const struct llama_model *model;
    /* Unless empty, followed by an entry without a key, as libllama wants it. */
    ARRAY(struct llama_model_kv_override) overrides;
} metadata;

reins_status metadata_read_overrides(metadata *self, const reins_options *options,
                                     reins_error *error);
void metadata_free(metadata *self);

/* Steps through the overridden keys and then the file's. Returns false past the last. */
bool metadata_key(const metadata *self, size_t index, char key[METADATA_TEXT_MAX]);

/* Any value but an array, cut to fit. Returns false, and leaves `text` empty, if there is none. */
bool metadata_text(const metadata *self, const char *key, char text[METADATA_TEXT_MAX]);

/* The same for a key under the architecture's name, such as "attention.key_length". */
bool metadata_architecture_text(const metadata *self, const char *key,
                                char text[METADATA_TEXT_MAX]);

/* That as a number, or 0 if it is none. */
double metadata_architecture_number(const metadata *self, const char *key);

/* NULL if there is none. */
const char *metadata_chat_template(const metadata *self);

#endif
