/* Follows a generation through the stages of an allowlist, and says what each token's bias is. */
#ifndef REINS_ALLOW_CURSOR_H
#define REINS_ALLOW_CURSOR_H

#include "core/allow/rules.h"

/* The state after some tokens. `stage` catches up with `found` only where a token ends between
 * characters. So one stage judges all of a token and all of a character, and a character that was
 * allowed to start is allowed to finish. */
typedef struct {
    uint32_t node; /* in the automaton of keywords, which starts afresh after each */
    utf8_decoder pending;
    uint8_t found; /* keywords */
    uint8_t stage;
} allow_place;

typedef struct {
    const allow_rules *rules;
    const reins_vocab *vocab;
    ARRAY(allow_place) places; /* [n] is the place after n tokens; empty without an allowlist */
} allow_cursor;

bool allow_cursor_init(allow_cursor *self, const allow_rules *rules, const reins_vocab *vocab);
void allow_cursor_free(allow_cursor *self);

/* Follows the last of `tokens`, allowed or not. Returns false if memory runs out. */
bool allow_cursor_push(allow_cursor *self, const token_list *tokens);
void allow_cursor_rewind(allow_cursor *self, int32_t length);

/* The stage in force, from 0. */
int32_t allow_cursor_stage(const allow_cursor *self);

/* Whether that stage has rules. If not, every bias is 0. */
bool allow_cursor_active(const allow_cursor *self);

/* No token's bias is greater. */
float allow_cursor_ceiling(const allow_cursor *self);

/* For the next token; -INFINITY masks it. Inside a character, even the end tokens are masked. */
float allow_cursor_bias(const allow_cursor *self, reins_token token);

/* Writes each logit of the row plus its token's bias. `out` may be `row`. */
void allow_cursor_apply(const allow_cursor *self, const float *row, float *out);

#endif
