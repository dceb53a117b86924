/* Schemas and tool calls as a grammar: llguidance masks what it can, and checks find the rest. */
#ifndef REINS_JSON_GRAMMAR_H
#define REINS_JSON_GRAMMAR_H

#include "chat/reply_schema.h"
#include "chat/schema/tokens.h"
#include "core/grammar/grammar.h"

typedef struct {
    grammar table; /* first, so that a pointer to it points to the whole */
    const reins_vocab *vocab;
    reply_schema schema;
    string_list keys;
    struct LlgMatcher *fresh; /* only ever cloned */
} json_grammar;

/* `description` and the errors are those of reply_schema.h. `tokens` are of `vocab`, and both must
 * outlive the result. */
reins_status json_grammar_compile(slice description, const reins_vocab *vocab,
                                  const schema_tokens *tokens, grammar_scope scope,
                                  grammar **compiled, reins_error *error);

/* Finds the mistakes in the text of a schema that don't depend on a model. */
reins_status schema_check(slice source, findings notes, reins_error *error);

#endif
