/* Runs a program as a deterministic automaton, which is built as far as it is used.
 *
 * A state is the set of items that wait for input, and EMPTY_SET means that the text doesn't fit.
 * All who call a rule at one point of the text share its items, whose `returns` lists them:
 *
 *   sum ::= term "+" sum | term         {digit} -> {before "+", and where sum returns to}
 *
 * So the call stacks form a graph, and an ambiguous grammar costs polynomial time where a list of
 * stacks would double with each nesting. A call in last place passes on its own `returns`, so right
 * recursion comes back to the same state. */
#ifndef REINS_GBNF_STATES_H
#define REINS_GBNF_STATES_H

#include "core/gbnf/program.h"
#include "core/gbnf/sets.h"
#include "core/work_budget.h"

enum { STATES_WORK_MAX = 1 << 23, NO_MOVES = -1, UNKNOWN_MOVE = -1 };

typedef struct {
    int32_t rank, rule;
    gbnf_item then;
} pending_call;

typedef struct {
    const gbnf_program *program;
    set_store sets;
    ARRAY(int32_t) first_move; /* by set: where its row of `moves` starts, or NO_MOVES */
    ARRAY(set_id) moves;       /* by kind of byte */

    /* After a failure or a yield, every unknown move leads to EMPTY_SET. REINS_ERROR_FAILED means
     * too much work. */
    reins_status status;
    int64_t work;        /* in items, since states_begin */
    work_budget *budget; /* may be NULL */
    int64_t next_look;   /* the amount of `work` at which the budget is next asked */

    /* For building one state. */
    item_list reached, gathered;
    size_t followed; /* of `reached` */
    int64_t move;    /* which one it is for, if a yield has left it unfinished */
    uint64_t
        *seen; /* open addressing: 1 + `seen_base` + an index into `reached`, or less if free */
    size_t seen_size;
    uint64_t seen_base;
    ARRAY(pending_call) calls;
    set_id *returns_of; /* by rule */
} gbnf_states;

/* Fills a zeroed `self`, which needs freeing even if memory runs out. */
bool states_init(gbnf_states *self, const gbnf_program *program);
void states_free(gbnf_states *self);

/* Forgets a failure, and allows STATES_WORK_MAX of work, of which `spent` is done. With a budget it
 * may yield. The moves that it has learnt stay, and so does the state that it was building. */
void states_begin(gbnf_states *self, int64_t spent, work_budget *budget);

set_id states_first(gbnf_states *self);

set_id states_learn_move(gbnf_states *self, set_id state, uint8_t byte);

static inline set_id states_after_byte(gbnf_states *self, set_id state, uint8_t byte) {
    int32_t row = (size_t)state < self->first_move.count ? self->first_move.at[state] : NO_MOVES;
    set_id next =
        row == NO_MOVES ? UNKNOWN_MOVE : self->moves.at[row + self->program->kind_of[byte]];
    return next == UNKNOWN_MOVE ? states_learn_move(self, state, byte) : next;
}

/* The state after `token`, given the one that its bytes lead to. They differ only where `state`
 * waits for whole tokens. */
set_id states_after_token(gbnf_states *self, set_id state, reins_token token, set_id after_bytes);

static inline bool takes_token(gbnf_instruction instruction, reins_token token) {
    return instruction.opcode == (instruction.operand == token ? GBNF_TOKEN : GBNF_NOT_TOKEN);
}

static inline bool states_is_complete(const gbnf_states *self, set_id state) {
    return state != EMPTY_SET && sets_get(&self->sets, state).at[0].at == GBNF_ACCEPT_AT;
}

/* Roughly the bytes that the states take. */
size_t states_size(const gbnf_states *self);

/* Forgets all states but `kept`, which get new ids. Returns false if memory runs out. */
bool states_collect(gbnf_states *self, set_id *kept, size_t count);

#endif
