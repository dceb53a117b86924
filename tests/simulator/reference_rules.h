/* The slow, obvious twin of the rules' control. It has the real parser's rules, and keeps nothing
 * from one token to the next but the directives. */
#ifndef REINS_REFERENCE_RULES_H
#define REINS_REFERENCE_RULES_H

#include "core/sampler/mass.h"
#include "reference_conditions.h"
#include "reference_verdict.h"

/* The newest directive of these kinds that is for the first `length` tokens, or NULL. */
const order *reference_order(const spelling *of, const record_view *record, int length,
                             unsigned kinds);

static inline bool reference_is_at_loop(const spelling *of, const record_view *record, int length) {
    return reference_order(of, record, length, 1 << DIRECT_LOOP) != NULL;
}

/* What the last directive at `offset` or before it has had written. */
typedef struct {
    const order *by; /* NULL if there is none */
    int end_token, end;
    bool owes_space;
} written_text;

written_text reference_written(const reply *text, const record_view *record, int offset);

/* ---- reference_steering.c ---- */

/* The token that a rule wants written next, or REINS_NO_TOKEN. */
reins_token reference_next_written(const spelling *of, const record_view *record);

/* Changes the settings and the deltas, and appends the biases. */
void reference_steer(const spelling *of, const record_view *record, softmax model,
                     setting_changes *changes, adjustment_list *biases);

/* Whether the last token shows that it was drawn under a wrong guess. */
bool reference_guessed_wrong(const reply *text, const record_view *record);

/* ---- reference_rules.c ---- */

/* With `may_redraw`, no other control has objected. */
ruling reference_rules_verdict(const spelling *of, const record_view *record, bool may_redraw);
ruling reference_rules_ending(const spelling *of, const record_view *record, token_place cut);
int reference_held_by_rules(const spelling *of, const record_view *record);

#endif
