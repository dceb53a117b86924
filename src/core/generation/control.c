#include "core/generation/control.h"

#include "core/rule/rule_set.h"

#include <math.h>

/* A control may read the state of those before it, and what they have put in force. */
const control *const all_controls[CONTROLS_MAX] = {
    &sections_control,   /* all the others ask it which part of the reply a token is in */
    &stops_control,      /* a token that completes a stop is judged only by the bans before it */
    &budget_control,     /* a token that it forces gets no bias, and is not judged */
    &biases_control,     /* logit_bias and ignore_eos */
    &bans_control,       /* wins against those after it, if they object to the same token */
    &words_control,      /* the next two read its words */
    &reuse_control,      /* as a ban, it wins against the guard */
    &loop_guard_control, /* the rules ask it where loops were */
    &rules_control,      /* changes the settings' base */
    &script_control,     /* derives the settings, with the rules' changes */
    &repetition_control, /* reads the settings */
    &grammar_control,    /* follows the answer, or the calls */
    &tags_control,       /* reads the grammar's state */
    &allowlist_control,  /* gives way to a grammar of calls */
    &feedback_control,
};

bool verdict_object(verdict *out, objection_kind objection, int32_t from, int32_t first,
                    int32_t last) {
    bool gives_way = out->objection == LOOP && out->from == out->last;
    bool counts = out->objection == NO_OBJECTION || gives_way ||
                  (from != NO_MATCH && (out->from == NO_MATCH || from < out->from));
    if (counts) {
        out->objection = objection;
        out->from = from;
        out->first = first;
        out->last = last;
        out->pattern = NO_PATTERN;
        out->rule = NO_RULE;
    }
    return counts;
}

bool mask_end_tokens(const reins_vocab *vocab, adjustment_source by, adjustment_list *out) {
    for (size_t i = 0; i < vocab->ends.count; i++) {
        if (!array_push(out, (adjustment){vocab->ends.at[i], -INFINITY, by, 0})) {
            return false;
        }
    }
    return true;
}
