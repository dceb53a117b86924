/* A vocabulary as a trie of bytes, laid out in the order of a walk. A walk that finds a prefix
 * doesn't fit skips all tokens that start with it.
 *
 *   "a" "an" "and" "b"      a(0)  n(1)  d(2)  b(0)      depths; the first three have `next` 3 */
#ifndef REINS_TOKEN_TRIE_H
#define REINS_TOKEN_TRIE_H

#include "core/vocab.h"

typedef struct {
    uint32_t next;     /* the first node that is not below this one */
    uint32_t depth;    /* bytes before this one */
    reins_token token; /* that ends here, or REINS_NO_TOKEN. Tokens spelled alike are siblings */
    uint8_t byte;
} trie_node;

/* Immutable once built. It lacks the tokens that end generation or spell nothing. */
typedef struct {
    const reins_vocab *vocab;
    ARRAY(trie_node) nodes;
} token_trie;

/* Fills a zeroed `self`, which needs freeing even after a failure. `vocab` must outlive it. */
reins_status token_trie_build(token_trie *self, const reins_vocab *vocab, reins_error *error);
void token_trie_free(token_trie *self);

#endif
