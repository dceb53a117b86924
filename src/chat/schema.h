/* JSON schemas, and the Lark of tool calls, as grammars, on llguidance. */
#ifndef REINS_SCHEMA_H
#define REINS_SCHEMA_H

#include "core/array.h"
#include "core/grammar/grammar.h"

/* A vocabulary in llguidance's form. Immutable, and serves any number of schemas and threads. */
typedef struct LlgTokenizer schema_tokens;

/* Copies what it needs of `vocab`. */
reins_status schema_tokens_new(const reins_vocab *vocab, schema_tokens **tokens,
                               reins_error *error);
void schema_tokens_free(schema_tokens *tokens);

/* The same, but special tokens are the text that they spell, unless they end generation. */
reins_status schema_tokens_new_for_lark(const reins_vocab *vocab, schema_tokens **tokens,
                                        reins_error *error);

/* Finds the mistakes that don't depend on a model. One in the JSON has its line and column. */
reins_status schema_check(slice source, reins_error *error);

/* `tokens` must outlive the result. No special token is ever part of the JSON. */
reins_status schema_compile(slice source, const schema_tokens *tokens, grammar **compiled,
                            reins_error *error);

reins_status lark_compile(slice source, const schema_tokens *tokens, grammar_scope scope,
                          grammar **compiled, reins_error *error);

#endif
