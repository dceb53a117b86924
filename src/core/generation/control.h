/* The one interface of every control.
 *
 * A control is a part of a generation's state that follows the tokens, and has a say in the next
 * one. What it answers depends on the tokens that stand, and never on those that were taken back.
 * tests/simulator/conformance.c holds every control to that.
 *
 * To add one: give its state a member in reins_generation, fill this table in a file under
 * controls/, list it in control.c, and let the simulator's worlds use it. */
#ifndef REINS_CONTROL_H
#define REINS_CONTROL_H

#include "core/bans/record.h"
#include "core/generation/draws.h"
#include "core/options.h"
#include "core/vocab.h"

/* What is in force for the next token. Derived anew each time, never patched. */
typedef struct {
    int32_t phase;
    double settings[SETTING_COUNT];
    double deltas[SETTING_COUNT]; /* of rules and scripts, which the script's control then adds */
    bool has_logits;              /* the pool has the row that the token will be drawn from */
    bool in_reasoning, has_grammar;
    bool takes_care;     /* the grammar has checks, and a token must be safe (grammar.h) */
    bool has_penalties;  /* those for repeating were derived too, which a draft does without */
    int32_t allowlist;   /* its stage, from 1; or 0 */
    reins_token forced;  /* by the reasoning budget, or REINS_NO_TOKEN */
    reins_token written; /* by a rule, or REINS_NO_TOKEN. Unlike a forced one, it is judged */
    int32_t written_by;
    adjustment_list adjustments;
    feedback learnt;
    rejection_counts rejected;
    choice_list choices; /* once a token is drawn, if the host asked */
} in_force;

enum { NO_MATCH = -1 };

typedef enum {
    NO_OBJECTION,
    BANNED_TEXT,
    LONG_REPEAT,
    REUSE,         /* words of an earlier reply */
    MISPLACED_TAG, /* one that the budget or the grammar rules out */
    INVALID_VALUE, /* one that the grammar allows, and its check does not */
    NO_WAY_ON,     /* every token after it is masked */
    NOT_REPLACED,  /* text that a rule would replace, and can't */
    RULE_WRITES,   /* these three leave a directive in the record, and mask nothing */
    RULE_REDRAWS,
    LOOP,
} objection_kind;

/* Whether the token just added may stand, and whether the output ends with it. */
typedef struct {
    objection_kind objection;
    int32_t from;        /* the token to rewind to, or NO_MATCH if only the fallback will do */
    int32_t first, last; /* the tokens that the objection is to */
    int32_t pattern;     /* of BANNED_TEXT: the index of the pattern that matched, or NO_PATTERN */
    int32_t rule;        /* that objects, or NO_RULE */
    reins_finish finish;
    token_place cut; /* where the text ends, if it does */
    bool is_final;   /* the controls after this one are not asked */
} verdict;

static inline bool verdict_directs(const verdict *self) {
    return self->objection >= RULE_WRITES;
}

/* Any operation may be NULL. One that returns false has run out of memory, filled the generation's
 * `fault`, or yielded; a rewind to the tokens that stood before puts it right. */
typedef struct {
    const char *name;

    /* `free` also accepts a zeroed state, and one whose `init` failed. */
    bool (*init)(reins_generation *self, const token_list *prompt);
    void (*free)(reins_generation *self);

    /* Whether this generation has any use for it. If not, nothing below is called. */
    bool (*applies)(const reins_generation *self);

    /* Follows the last token. */
    bool (*push)(reins_generation *self);

    /* Once, after the last token of a prefill (see prefill.h), none of which was judged. */
    bool (*end_prefill)(reins_generation *self);

    /* Goes back to where it was after `length` tokens, at a cost in proportion to the rest. */
    void (*rewind)(reins_generation *self, int32_t length);

    /* No rewind will keep fewer than `length` tokens. */
    void (*settle)(reins_generation *self, int32_t length);

    /* Adds its part of what is in force for the next token. */
    bool (*adjust)(reins_generation *self, in_force *now);

    /* Straight after `push`: may object to the token, or end the output with it. */
    bool (*judge)(reins_generation *self, verdict *out);

    /* May object to the output's ending at `out->cut`. */
    bool (*judge_end)(reins_generation *self, verdict *out);

    /* Clears `*could` if the first `length` tokens could not be the whole output. */
    bool (*could_end)(reins_generation *self, int32_t length, bool *could);

    /* The first token that it may yet object to, or cut off. It is held back from there. */
    int32_t (*hold_from)(const reins_generation *self);

    /* Whether it can ever ask for a rewind in this generation. */
    bool (*may_rewind)(const reins_generation *self);
} control;

extern const control sections_control, stops_control, budget_control, biases_control, bans_control,
    words_control, reuse_control, loop_guard_control, rules_control, script_control,
    repetition_control, grammar_control, tags_control, allowlist_control, feedback_control;

enum { CONTROLS_MAX = 20 };

/* Every control, in the order in which they are asked, and then NULL. */
extern const control *const all_controls[CONTROLS_MAX];

/* Records an objection. Of several, the one that starts first counts, but the loop guard's to the
 * last token alone gives way to any other. Returns whether this one counts. */
bool verdict_object(verdict *out, objection_kind objection, int32_t from, int32_t first,
                    int32_t last);

/* Masks the tokens that end generation. Returns false if memory runs out. */
bool mask_end_tokens(const reins_vocab *vocab, adjustment_source by, adjustment_list *out);

#endif
