/* Guesses at the next tokens, for the host to decode in one batch.
 *
 * A guess is tried as any token is: it is pushed, judged and taken back. So a draft knows what the
 * controls will force and what they won't allow, and leaves no mark on them. Nothing here is
 * control state, and no token that is chosen depends on it. */
#ifndef REINS_GENERATION_DRAFT_H
#define REINS_GENERATION_DRAFT_H

#include "core/draft/drafter.h"
#include "core/draft/memory.h"
#include "core/grammar/hint.h"

/* Where a guess comes from: one of these, or a later look-up of the list. A grammar's are told
 * apart by how sure they are. */
typedef int32_t draft_origin;

enum {
    FROM_CONTROLS,
    FROM_MODEL,
    FROM_GRAMMAR,       /* no other text may come */
    FROM_GRAMMAR_HABIT, /* it holds white space or a comma that is only likely */
    FROM_GRAMMAR_KEY,   /* it starts the schema's next key */
    FROM_GRAMMAR_END,   /* the model may join it with what follows */
    FROM_LOOKUP,        /* the first of the list; the others follow */
};

enum { DRAFT_ORIGINS = FROM_LOOKUP + DRAFT_AUTO };

typedef struct {
    int64_t drafted, accepted;
    double ms;
    float hits, misses; /* lately */
} draft_tally;

typedef struct {
    drafter guessers[DRAFT_AUTO]; /* for each of the list's lookups */
    draft_memory *memory;         /* may be NULL */
    grammar_hint hint;
    token_list hinted; /* its tokens */

    reins_draft_model model;
    void *user;
    float model_cost; /* of one call, as a share of a pass, where `costs` leave that out */

    /* The last draft, of which `verified` tokens have been chosen so far. */
    reins_token tokens[DRAFT_MAX];
    uint8_t origins[DRAFT_MAX];
    int32_t position, count, verified;

    draft_tally tallies[DRAFT_ORIGINS];
} drafting;

/* For a zeroed one. `list` and `past` outlive it. */
void drafting_init(drafting *self, const draft_list *list, history *past);
void drafting_free(drafting *self);

/* As the trace and the summary spell it: "forced", "grammar", or a type of `spec_type`. */
const char *draft_origin_name(const reins_generation *generation, draft_origin origin);

/* Compares a step with the last draft. */
void drafting_note(drafting *self, reins_step step);

/* The figures of reins_generation_stat that concern drafts, or -1. */
int64_t drafting_stat(const drafting *self, const char *name);

#endif
