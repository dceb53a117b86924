/* GBNF grammars, llama.cpp's format.
 *
 * libllama's own sampler is the twin in tests/peer, and is not used here. Its cost doubles with
 * each nesting of a rule like `sum ::= term "+" sum | term`, it loops on left recursion that it
 * doesn't detect, and it throws on some tokens that it has allowed. A C caller can contain none of
 * that. */
#ifndef REINS_GBNF_H
#define REINS_GBNF_H

#include "core/gbnf/token_trie.h"
#include "core/grammar/grammar.h"

enum { GBNF_CACHE_BYTES = 16 << 20 };

/* Finds the mistakes that don't depend on a model. An error has its line and column. */
reins_status gbnf_check(slice source, reins_error *error);

/* `tokens` must outlive the result, and may serve any number of grammars. A matcher forgets the
 * states that it has learned when they pass `cache_bytes`, and twice what it can't forget. */
reins_status gbnf_compile(slice source, const token_trie *tokens, size_t cache_bytes,
                          grammar **compiled, reins_error *error);

#endif
