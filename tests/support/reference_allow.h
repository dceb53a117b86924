/* The slow twin of core/allow/, and random allowlists to compare them on. */
#ifndef REINS_REFERENCE_ALLOW_H
#define REINS_REFERENCE_ALLOW_H

#include "support/testing.h"

enum { PLAN_RULES_MAX = 6, PLAN_KEYWORDS_MAX = 3, PLAN_PIECES_MAX = 2 };

typedef enum { SCRIPT_ANY, SCRIPT_LATIN, SCRIPT_HAN, SCRIPT_COMMON, SCRIPT_INHERITED } plan_script;

typedef struct {
    int stage;
    int32_t low, high;
    plan_script script;
    float bias;
} plan_rule;

/* Zeroed, it is no allowlist. The texts are static. */
typedef struct {
    plan_rule rules[PLAN_RULES_MAX];
    const char *keywords[PLAN_KEYWORDS_MAX];
    const char *pieces[PLAN_PIECES_MAX];
    int rule_count, keyword_count, piece_count, delay;
} allow_plan;

/* Draws an allowlist for a vocabulary that can spell any text of a b s A space . ' newline é É ß ’
 * 歪, and sets the options to it. */
void random_allowlist(dice *from, allow_plan *plan, reins_options *options);

/* The stage in force after `tokens`. */
int reference_allow_stage(const allow_plan *plan, const reins_vocab *vocab,
                          const token_list *tokens);

/* Writes the bias of each token of the vocabulary after `tokens`. */
void reference_allow(const allow_plan *plan, const reins_vocab *vocab, const token_list *always,
                     const token_list *tokens, float *biases);

#endif
