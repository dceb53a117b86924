/* The characters that one stage of an allowlist allows, each with its bias, and from those the bias
 * of a token. docs/reference/allowlists.md has the rules. */
#ifndef REINS_ALLOW_ALPHABET_H
#define REINS_ALLOW_ALPHABET_H

#include "core/allow/scripts.h"
#include "core/utf8.h"

typedef struct {
    code_range range;
    const unicode_script *script; /* NULL for any */
    float bias;
} allow_rule;

typedef struct {
    const allow_rule *rules;
    size_t rule_count;
    const unicode_script *shared; /* the characters that pass any script's rule */
    const code_range_list *cut;   /* those that the tokens of allowlist_pieces cut in parts */
} alphabet_source;

/* Characters that fare alike, from `low` up to the next span's. */
typedef struct {
    int32_t low;
    float bias;  /* -INFINITY if they are not allowed */
    bool defers; /* they pass only as shared, so the token's other characters decide its bias */
} alphabet_span;

typedef struct {
    ARRAY(alphabet_span) spans;         /* cover Unicode; one more marks its end */
    uint8_t ascii_spans[ASCII_MAX + 1]; /* spares most characters the search */
    float top;                          /* the greatest finite bias of a rule, or 0 if none is */
} alphabet;

/* Returns false if memory runs out; the alphabet is to be freed either way. */
bool alphabet_build(alphabet *self, const alphabet_source *source);
void alphabet_free(alphabet *self);

/* The bias of a token that spells `text` after the bytes in `pending`. The characters that lie
 * wholly inside a `listed` token need no rule. */
float alphabet_judge(const alphabet *self, utf8_decoder pending, slice text, bool listed);

#endif
