/* The slow, obvious twin of judging the last token, and of deciding what may be released. */
#ifndef REINS_REFERENCE_VERDICT_H
#define REINS_REFERENCE_VERDICT_H

#include "core/bans/record.h"
#include "reference_bans.h"

/* A directive, with the tokens that it comes after. */
typedef struct {
    reins_token before[TOKENS_MAX], tokens[TOKENS_MAX + 1];
    int position, count, offset, rule;
    directive_kind kind;
    bool replaces, ends, owes_space;
} order;

typedef ARRAY(order) order_list;

/* What these depend on, besides the tokens. */
typedef struct {
    int released, rewinds_left;
    uint64_t noise; /* for the grammar's checks */
    bool pardoned[TOKENS_MAX], rejected[TOKENS_MAX];
    const order_list *orders;
} record_view;

/* An objection that no rewind can meet. */
enum { NO_START = INT32_MAX };

typedef struct {
    enum {
        STANDS,
        IS_BANNED,
        IS_REPEAT,
        IS_MISPLACED,
        IS_INVALID,
        IS_NOT_REPLACED,
        IS_REUSED,
        IS_DIRECTED
    } objection;
    int from, last; /* with a loop, `last` is the token to penalise, or NO_START */
    reins_finish finish;
    token_place cut;
    bool gives_way;
    order wanted; /* with IS_DIRECTED */
} ruling;

ruling reference_verdict(const spelling *of, const record_view *record);

/* What the last rewind allowed is for, in place of `judged`. */
ruling reference_last_rewind(const spelling *of, const record_view *record, ruling judged);

/* How many tokens may be released. */
int reference_safe(const spelling *of, const record_view *record);

/* The prompt, then the generated tokens. The caller frees it. */
token_list reference_history(const spelling *of);

#endif
