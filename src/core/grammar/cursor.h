/* Holds the answer or the tool calls to a grammar, and lets reasoning come first.
 *
 * A matcher sees only the tokens that the grammar has to account for: not the reasoning, its tags,
 * or white space after them. Functions that return false have run out of memory or filled `fault`.
 */
#ifndef REINS_GRAMMAR_CURSOR_H
#define REINS_GRAMMAR_CURSOR_H

#include "core/grammar/grammar.h"
#include "core/reasoning/cursor.h"

/* White-space tokens that may follow a closing tag. Without a limit a model could stall there. */
enum { GRAMMAR_BLANKS_MAX = 8 };

/* Before the answer's first byte a token may be the grammar's, the opening tag's, or both. */
typedef struct {
    int32_t fed;     /* tokens that the matcher holds */
    int16_t opening; /* tokens of the opening tag so far, or ANSWER_BEGUN */
    uint8_t blanks;  /* that may still come */
    bool strayed;    /* the grammar can't account for the tokens */
    bool has_ended;  /* the last of them ends generation */
} grammar_mark;

enum { ANSWER_BEGUN = -1 };

/* Zeroed, it stands for no grammar. */
typedef struct {
    const grammar *rules;
    grammar_matcher *matcher;
    const reasoning_cursor *source;
    grammar_scope scope;
    bool shows_hidden;
    token_list exceptions;     /* the tokens about which the matcher may not have the last word */
    token_list rejected;       /* room for checks.c */
    ARRAY(grammar_mark) marks; /* [n] after n tokens */
    int32_t dropped; /* last tokens of the mark's `fed` that a rewind took out of the matcher */
    reins_error *fault;
    work_budget *budget; /* which filtering and admitting tokens may run out of; or NULL */
} grammar_cursor;

bool grammar_cursor_init(grammar_cursor *self, const grammar *rules, const reasoning_cursor *source,
                         bool shows_hidden, reins_error *fault);
void grammar_cursor_free(grammar_cursor *self);

static inline bool grammar_cursor_holds_answer(const grammar_cursor *self) {
    return self->matcher && self->scope != GRAMMAR_OF_CALLS;
}

/* Follows the last of the source's tokens. After a failure, rewind to before it. */
bool grammar_cursor_push(grammar_cursor *self);
void grammar_cursor_rewind(grammar_cursor *self, int32_t length);

/* No rewind will keep fewer than `length` tokens. */
void grammar_cursor_settle(grammar_cursor *self, int32_t length);

/* Whether the token at `index` is the last of an opening tag that stands where one may, as the
 * model spells it. */
bool grammar_cursor_opens(const grammar_cursor *self, int32_t index);

/* Of tokens that were not held to the grammar: the first that it can't account for. */
enum { NO_STRAY = -1 };
int32_t grammar_cursor_first_stray(const grammar_cursor *self);

/* The rest concern the next token. */

/* Whether it is held to the grammar. */
bool grammar_cursor_applies(const grammar_cursor *self);

/* Whether no byte of the answer stands before it. */
static inline bool grammar_cursor_may_reason(const grammar_cursor *self) {
    return !grammar_cursor_holds_answer(self) || array_last(&self->marks)->opening != ANSWER_BEGUN;
}

/* Whether the grammar can't account for those before it. */
static inline bool grammar_cursor_has_strayed(const grammar_cursor *self) {
    return self->matcher && array_last(&self->marks)->strayed;
}

/* Whether it may be this token. A failure counts as no. */
bool grammar_cursor_allows(grammar_cursor *self, reins_token token);

/* The matcher's own `filter`, under the budget. */
bool grammar_cursor_filter(grammar_cursor *self, reins_token *tokens, int32_t *count);

/* Each sets `out[token]` to `row[token]` for the allowed tokens: among the few that are `asked`
 * about, which it reorders, or among all. */
bool grammar_cursor_admit_few(grammar_cursor *self, token_list *asked, const float *row,
                              float *out);
bool grammar_cursor_admit_all(grammar_cursor *self, const float *row, float *out);

#endif
