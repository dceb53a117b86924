/* A request's rules and grammar, compiled once for all requests that have the same. The bans are
 * kept apart from the other rules, since a client keeps its list while its stops and script change.
 */
#ifndef REINS_SERVER_COMPILED_H
#define REINS_SERVER_COMPILED_H

#include "chat/constraint.h"
#include "core/rules.h"
#include "server/cache.h"

typedef enum { COMPILED_BANS, COMPILED_RULES, COMPILED_GRAMMAR, COMPILED_KINDS } compiled_kind;

/* Any thread may use it. */
typedef struct {
    const reins_vocab *vocab;
    constraint_compiler *constraints;
    cache kept[COMPILED_KINDS];
} compiler;

/* It is to be freed either way. */
reins_status compiler_init(compiler *self, const reins_vocab *vocab, reins_error *error);
void compiler_free(compiler *self);

/* Zeroed, it holds nothing. It is to be released whether or not it was filled. */
typedef struct {
    reins_rules rules;      /* a view of two entries, which is not to be freed */
    const grammar *grammar; /* NULL without one */
    cache_entry *held[COMPILED_KINDS];
} compiled_rules;

/* A mistake in the script is reported as one, with its place. */
reins_status compiler_rules(compiler *self, const reins_options *options, compiled_rules *out,
                            reins_error *error);

/* Likewise. With `kind` CONSTRAINT_NONE, it takes the option `grammar` or `json_schema`, if any. */
reins_status compiler_grammar(compiler *self, const reins_options *options, constraint_kind kind,
                              slice source, compiled_rules *out, reins_error *error);

void compiler_release(compiler *self, compiled_rules *held);

#endif
