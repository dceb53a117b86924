/* An allowlist, compiled. Keywords divide its rules into stages:
 *
 *     rule rule KEYWORD rule KEYWORD
 *     └stage 0┘         └ 1┘         stage 2 has no rules, and restricts nothing */
#ifndef REINS_ALLOW_RULES_H
#define REINS_ALLOW_RULES_H

#include "core/allow/alphabet.h"
#include "core/automaton.h"
#include "core/options.h"

/* A stage with rules costs 4 bytes for each token of the vocabulary. */
enum { ALLOW_RULES_MAX = 1024, ALLOW_STAGES_MAX = 16 };

typedef struct {
    alphabet characters;
    float *biases; /* of each token, between characters; NULL if the stage has no rules */
} allow_stage;

typedef struct {
    allow_stage stages[ALLOW_STAGES_MAX];
    int32_t stage_count; /* 0 if there is no allowlist, or it was only checked */
    automaton keywords;  /* word k ends stage k */
    int32_t delay;       /* leading tokens in which no keyword is looked for */
    bool *listed;        /* for each token, whether allowlist_pieces holds it */
    token_list carriers; /* the tokens that can go on with an unfinished character */
} allow_rules;

/* `self` is zeroed, and to be freed either way. Without a vocabulary the options are only checked.
 * The special tokens in `always` pass as end tokens do. */
reins_status allow_rules_compile(allow_rules *self, const reins_options *options,
                                 const reins_vocab *vocab, const token_list *always,
                                 reins_error *error);
void allow_rules_free(allow_rules *self);

/* Whether a token is one of the `carriers`. */
static inline bool allow_can_carry(const reins_vocab *vocab, reins_token token) {
    slice text = vocab_text(vocab, token);
    return text.size > 0 && (text.bytes[0] & 0xC0) == 0x80 &&
           !vocab_is(vocab, token, REINS_PIECE_SPECIAL);
}

#endif
