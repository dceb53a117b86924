/* The back end on libllama. */
#ifndef REINS_LLAMA_BACKEND_H
#define REINS_LLAMA_BACKEND_H

#include "engine/backend.h"

#include <signal.h>

typedef struct {
    const char *path;             /* a GGUF file, or the first of a split one */
    const reins_options *options; /* `verbose`, and those that bear on loading */
    const char *projector_path;   /* may be NULL */
    bool can_lack_projector;      /* one that doesn't load gets a note, and is left out */
    bool vocab_only;              /* no weights and no context: only `vocab` and `tokenize` work */
    bool is_draft;                /* it writes drafts for a model that is already open */
    /* DRAFT_MTP or DRAFT_EAGLE3 to load a head, from `head_path` with `head_options` or, if those
     * are NULL, from the model's own file. DRAFT_AUTO loads the model's own if it has one. */
    draft_type head;
    const char *head_path;
    const reins_options *head_options;

    bool is_served; /* prompts will come while others run, and be kept for later ones */
    int32_t sequence_count;
    bool is_unified;   /* the sequences share `ctx_size`; otherwise it is split between them */
    bool is_size_each; /* but with this, each has `ctx_size` to itself */
    /* Loading and decoding fail soon after this becomes nonzero. May be NULL. */
    const volatile sig_atomic_t *interrupted;
    /* Gets what a user should know, a line at a time: the context chosen, a slow build. */
    void (*note)(const char *message);
    /* Gets the share of the weights that is read, whenever its percentage changes. May be NULL. */
    void (*progress)(float share);
} llama_backend_request;

/* A file that is missing, cut short or no model is REINS_ERROR_INPUT, and so is a bad option. */
reins_status llama_backend_open(const llama_backend_request *request, backend **opened,
                                reins_error *error);

/* Refuses a draft model whose tokens are not those of `self`, but for padding at the end. Either
 * may be open for its vocabulary only. */
reins_status llama_backend_check_draft(const backend *self, const backend *draft,
                                       reins_error *error);

/* Gives the settings that the user left alone the values of the GGUF's `general.sampling.*`. One
 * that can't be used gets a note. */
void llama_backend_default_settings(const backend *self, reins_options *options);

#endif
