/* A request's rules and grammar, compiled once for all requests that have the same. The bans are
 * kept apart from the other rules, since a client keeps its list while its stops and script change.
 */
#ifndef REINS_PLAN_COMPILED_H
#define REINS_PLAN_COMPILED_H

#include "chat/constraint.h"
#include "core/cancel.h"
#include "core/rules.h"
#include "plan/cache.h"

typedef enum { COMPILED_BANS, COMPILED_RULES, COMPILED_GRAMMAR, COMPILED_KINDS } compiled_kind;

/* Any thread may use it. */
typedef struct {
    const reins_vocab *vocab;
    bool has_fixed_bans; /* every request has the same ones, so their key needs no copy of them */
    constraint_compiler *constraints;
    cache kept[COMPILED_KINDS];
} compiler;

/* Free it even after a failure. */
reins_status compiler_init(compiler *self, const reins_vocab *vocab, reins_error *error);
void compiler_free(compiler *self);

/* Zeroed, it holds nothing. Release it even after a failure. */
typedef struct {
    reins_rules rules;      /* a view of two entries, which is not to be freed */
    const grammar *grammar; /* NULL without one */
    cache_entry *held[COMPILED_KINDS];
    cancel_check cancel; /* asked while it waits for its turn to be compiled */
} compiled_rules;

/* Each fills its part of `out`. An error in a script or a grammar has its line and column.
 */
reins_status compiler_rules(compiler *self, const reins_options *options, compiled_rules *out,
                            reins_error *error);
reins_status compiler_grammar(compiler *self, constraint_kind kind, slice source,
                              compiled_rules *out, reins_error *error);

void compiler_release(compiler *self, compiled_rules *held);

#endif
