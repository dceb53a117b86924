/* Where a generation stands in its script.
 *
 * Three stacks hold it all: a record for each token, and logs of the rarer phase changes and
 * toggle matches. A log entry names the number of tokens after which it happened, so a rewind pops
 * what is younger. How far a phrase is spelled is read off the tokens and never stored. */
#ifndef REINS_SCRIPT_CURSOR_H
#define REINS_SCRIPT_CURSOR_H

#include "core/adjustment.h"
#include "core/script/script.h"

typedef struct {
    uint32_t node; /* of the finder */
    uint32_t size; /* bytes of the phase's text so far */
} script_scan;

/* A phase began, or matched its exit. */
typedef struct {
    int32_t length;
    int32_t phase;
    int32_t first_token;  /* the phase's clock is the number of tokens from this one on */
    int32_t first_toggle; /* earlier toggle matches belong to earlier phases */
    int32_t exit_of;      /* the phase whose exit has matched, or NO_PHASE */
    token_place exit_end;
} phase_event;

typedef struct {
    int32_t length;
    int32_t word;
    int32_t previous;  /* the word's last match before this one, or -1 */
    uint32_t end : 31; /* in the phase's text */
    uint32_t odd : 1;
} toggle_event;

typedef struct {
    const script *script;
    const reins_vocab *vocab;
    slice prelude;            /* read as if a token before the first had spelled it */
    ARRAY(script_scan) scans; /* [n] is the scan after n tokens */
    ARRAY(phase_event) phases;
    ARRAY(toggle_event) toggles;
    int32_t *last_toggle;    /* for each word, or -1 */
    adjustment_index biased; /* scratch */
} script_cursor;

bool script_cursor_init(script_cursor *self, const script *source, const reins_vocab *vocab,
                        slice prelude);
void script_cursor_free(script_cursor *self);

/* Follows the last of `tokens`. After a failure, rewind to before it. */
bool script_cursor_push(script_cursor *self, const token_list *tokens);
void script_cursor_rewind(script_cursor *self, int32_t length);

/* From 0. */
static inline int32_t script_cursor_phase(const script_cursor *self) {
    return array_last(&self->phases)->phase;
}

/* A change that a setting entry makes to one draw. */
typedef struct {
    int32_t detail; /* its line, as script_detail gives it */
    script_delta change;
} applied_delta;

typedef ARRAY(applied_delta) applied_delta_list;

/* What is in force for the token after `tokens`. Each delta also goes into `listed`, unless that is
 * NULL. */
bool script_cursor_add_deltas(const script_cursor *self, double sums[SETTING_COUNT],
                              applied_delta_list *listed);
bool script_cursor_adjust(script_cursor *self, const token_list *tokens, adjustment_list *out);

#endif
