/* Which of a repository's files a reference means. */
#ifndef REINS_HUB_CHOICE_H
#define REINS_HUB_CHOICE_H

#include "hub/listing.h"

typedef struct {
    const char *repo;     /* owner/repo */
    const char *selector; /* a file, a quantisation, or empty for the default */
} hub_reference;

typedef enum {
    CHOOSE_BEST,            /* by default Q4_K_M, else Q8_0, else the first, as in llama.cpp */
    CHOOSE_NEAREST,         /* likewise, from a listing of only some of the files */
    CHOOSE_CERTAIN,         /* from such a listing, only what no missing file could beat */
    CHOOSE_AS_FIRST_RELEASE /* by default Q4_K_M, else the first, be it a draft head */
} choice_rule;

/* Whether it is named like a draft head or an adapter, as some models are too. */
bool hub_has_doubtful_name(const hub_file *file);

/* The projector that goes with the model at `model_path` in the repository, or NULL. One in the
 * model's folder comes first, then one that `is_at_hand`, then the best type for its size. */
const hub_file *hub_choose_projector(const hub_files *files, const char *model_path,
                                     bool (*is_at_hand)(const hub_file *file, void *user),
                                     void *user);

/* Replaces `*chosen` with one file, or the parts of a split GGUF in order. */
reins_status hub_choose(const json_t *listing, const hub_reference *wanted, choice_rule rule,
                        hub_files *chosen, reins_error *error);

#endif
