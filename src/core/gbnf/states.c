#include "core/gbnf/states.h"

#include <string.h>

/* Comparing an item with a byte is this much cheaper than reaching one. */
enum { COMPARISONS_PER_WORK = 16 };

/* A few milliseconds' worth, which ordinary grammars never need for a token. */
enum { WORK_BETWEEN_LOOKS = 1 << 16 };

bool states_init(gbnf_states *self, const gbnf_program *program) {
    self->program = program;
    self->returns_of = calloc(program->rules.count, sizeof *self->returns_of);
    return self->returns_of && sets_init(&self->sets);
}

void states_free(gbnf_states *self) {
    sets_free(&self->sets);
    array_free(&self->first_move);
    array_free(&self->moves);
    array_free(&self->reached);
    array_free(&self->gathered);
    array_free(&self->calls);
    free(self->seen);
    free(self->returns_of);
}

void states_begin(gbnf_states *self, int64_t spent, work_budget *budget) {
    self->status = REINS_OK;
    self->work = spent;
    self->budget = budget;
    self->next_look = spent + WORK_BETWEEN_LOOKS;
}

static void heed_budget(gbnf_states *self) {
    if (self->work >= self->next_look && self->budget && self->status == REINS_OK) {
        self->next_look = self->work + WORK_BETWEEN_LOOKS;
        self->budget->has_progressed = true;
        self->status = work_may_go_on(self->budget) ? REINS_OK : REINS_YIELDED;
    }
}

/* These two return whether to go on. */

static bool allocated(gbnf_states *self, bool succeeded) {
    self->status = succeeded ? self->status : REINS_ERROR_MEMORY;
    return self->status == REINS_OK;
}

static bool spend(gbnf_states *self, size_t work) {
    self->work += (int64_t)work;
    if (self->work > STATES_WORK_MAX && self->status == REINS_OK) {
        self->status = REINS_ERROR_FAILED;
    }
    return self->status == REINS_OK;
}

/* ---- The items that a new state has reached ---- */

static uint64_t *seen_slot(const gbnf_states *self, gbnf_item item) {
    for (uint64_t hash = item_hash(item, 0);; hash++) {
        uint64_t *slot = &self->seen[hash & (self->seen_size - 1)];
        if (*slot <= self->seen_base ||
            memcmp(&self->reached.at[*slot - self->seen_base - 1], &item, sizeof item) == 0) {
            return slot;
        }
    }
}

static bool grow_seen(gbnf_states *self) {
    size_t size = MAX(2 * self->seen_size, 256);
    uint64_t *seen = calloc(size, sizeof *seen);
    if (!seen) {
        return false;
    }
    free(self->seen);
    self->seen = seen;
    self->seen_size = size;
    for (size_t i = 0; i < self->reached.count; i++) {
        *seen_slot(self, self->reached.at[i]) = self->seen_base + i + 1;
    }
    return true;
}

static void reach(gbnf_states *self, int32_t at, set_id returns) {
    if (!spend(self, 1) ||
        !allocated(self, 2 * self->reached.count < self->seen_size || grow_seen(self))) {
        return;
    }
    gbnf_item item = {at, returns};
    uint64_t *slot = seen_slot(self, item);
    if (*slot <= self->seen_base && allocated(self, array_push(&self->reached, item))) {
        *slot = self->seen_base + self->reached.count;
    }
}

static void reach_all(gbnf_states *self, set_id id) {
    item_span set = sets_get(&self->sets, id);
    for (size_t i = 0; i < set.count && self->status == REINS_OK; i++) {
        reach(self, set.at[i].at, set.at[i].returns);
    }
}

/* ---- From those to the state ---- */

/* Until all calls of a rule are known, its items hold this in place of their `returns`. */
static set_id placeholder_for(int32_t rule) {
    return -1 - rule;
}

static set_id resolved(const gbnf_states *self, set_id returns) {
    return returns < 0 ? self->returns_of[-1 - returns] : returns;
}

static void call_rule(gbnf_states *self, gbnf_item from, int32_t rule) {
    gbnf_rule called = self->program->rules.at[rule];
    pending_call call = {called.rank, rule, {from.at + 1, from.returns}};
    allocated(self, array_push(&self->calls, call));
    reach(self, called.start, placeholder_for(rule));
    if (called.nullable) {
        reach(self, from.at + 1, from.returns);
    }
}

static void follow(gbnf_states *self, gbnf_item item) {
    gbnf_instruction here = self->program->code.at[item.at];
    if (here.opcode == GBNF_FORK) {
        reach(self, item.at + 1, item.returns);
    }
    if (here.opcode == GBNF_FORK || here.opcode == GBNF_JUMP) {
        reach(self, item.at + here.operand, item.returns);
    } else if (here.opcode == GBNF_CALL) {
        call_rule(self, item, here.operand);
    } else if (here.opcode == GBNF_RETURN && item.returns >= 0) {
        /* Otherwise the rule has matched nothing, and call_rule has seen to its callers. */
        reach_all(self, item.returns);
    }
}

static void gather(gbnf_states *self, gbnf_item item) {
    if (spend(self, 1)) {
        allocated(self, array_push(&self->gathered, item));
    }
}

static set_id intern_gathered(gbnf_states *self) {
    set_id id = EMPTY_SET;
    if (self->status == REINS_OK) {
        allocated(self, sets_intern(&self->sets, &self->gathered, &id));
    }
    self->gathered.count = 0;
    return id;
}

static void gather_return(gbnf_states *self, gbnf_item then) {
    const gbnf_instruction *code = self->program->code.at;
    then.returns = resolved(self, then.returns);
    while (code[then.at].opcode == GBNF_JUMP) {
        then.at += code[then.at].operand;
    }
    if (code[then.at].opcode != GBNF_RETURN) {
        gather(self, then);
        return;
    }
    item_span further = sets_get(&self->sets, then.returns);
    for (size_t i = 0; i < further.count && self->status == REINS_OK; i++) {
        gather(self, further.at[i]);
    }
}

static int by_falling_rank(const void *a, const void *b) {
    return ((const pending_call *)b)->rank - ((const pending_call *)a)->rank;
}

/* By rank, so that a rule's `returns` are known before those of the rules that it calls. */
static void resolve_calls(gbnf_states *self) {
    pending_call *calls = self->calls.at;
    if (self->calls.count > 1) {
        qsort(calls, self->calls.count, sizeof *calls, by_falling_rank);
    }
    for (size_t i = 0; i < self->calls.count && self->status == REINS_OK; i++) {
        gather_return(self, calls[i].then);
        if (i + 1 == self->calls.count || calls[i + 1].rule != calls[i].rule) {
            self->returns_of[calls[i].rule] = intern_gathered(self);
        }
    }
    self->calls.count = 0;
}

static void forget_reached(gbnf_states *self) {
    self->seen_base += self->reached.count;
    self->reached.count = self->followed = self->calls.count = 0;
}

/* Starts on the state after a move, unless a yield has left that very one unfinished. Returns
 * whether it is new. */
static bool begin_state(gbnf_states *self, int64_t move) {
    if (self->reached.count > 0 && self->move == move) {
        return false;
    }
    forget_reached(self);
    self->move = move;
    return true;
}

static set_id finish_state(gbnf_states *self) {
    while (self->followed < self->reached.count && self->status == REINS_OK) {
        follow(self, self->reached.at[self->followed++]);
        heed_budget(self);
    }
    if (self->status == REINS_YIELDED) {
        return EMPTY_SET;
    }
    resolve_calls(self);
    for (size_t i = 0; i < self->reached.count && self->status == REINS_OK; i++) {
        gbnf_item item = self->reached.at[i];
        if (self->program->code.at[item.at].opcode <= GBNF_ACCEPT) {
            gather(self, (gbnf_item){item.at, resolved(self, item.returns)});
        }
    }
    forget_reached(self);
    return intern_gathered(self);
}

/* ---- Moves ---- */

/* Any other move is known by its index in `moves`. */
enum { MOVE_TO_START = -1, MOVE_BY_TOKEN = -2 };

set_id states_first(gbnf_states *self) {
    if (begin_state(self, MOVE_TO_START)) {
        reach(self, GBNF_START_AT, EMPTY_SET);
    }
    return finish_state(self);
}

static bool has_row(gbnf_states *self, set_id state) {
    size_t kinds = (size_t)self->program->kind_count;
    if (!allocated(self, array_reserve(&self->first_move, self->sets.ends.count) &&
                             array_room(&self->moves, kinds))) {
        return false;
    }
    while (self->first_move.count < self->sets.ends.count) {
        self->first_move.at[self->first_move.count++] = NO_MOVES;
    }
    if (self->first_move.at[state] == NO_MOVES) {
        self->first_move.at[state] = (int32_t)self->moves.count;
        for (size_t kind = 0; kind < kinds; kind++) {
            self->moves.at[self->moves.count++] = UNKNOWN_MOVE;
        }
    }
    return true;
}

set_id states_learn_move(gbnf_states *self, set_id state, uint8_t byte) {
    item_span waiting = sets_get(&self->sets, state);
    if (self->status != REINS_OK || !has_row(self, state)) {
        return EMPTY_SET;
    }
    int32_t move = self->first_move.at[state] + self->program->kind_of[byte];
    bool is_new = begin_state(self, move) && spend(self, waiting.count / COMPARISONS_PER_WORK);
    for (size_t i = 0; is_new && i < waiting.count; i++) {
        gbnf_instruction here = self->program->code.at[waiting.at[i].at];
        if (here.opcode == GBNF_BYTE && here.low <= byte && byte <= here.high) {
            reach(self, waiting.at[i].at + 1, waiting.at[i].returns);
        }
    }
    set_id next = finish_state(self);
    if (self->status == REINS_OK) {
        self->moves.at[move] = next;
    }
    return next;
}

set_id states_after_token(gbnf_states *self, set_id state, reins_token token, set_id after_bytes) {
    item_span waiting = sets_get(&self->sets, state);
    begin_state(self, MOVE_BY_TOKEN);
    for (size_t i = 0; i < waiting.count; i++) {
        if (takes_token(self->program->code.at[waiting.at[i].at], token)) {
            reach(self, waiting.at[i].at + 1, waiting.at[i].returns);
        }
    }
    if (self->reached.count == 0) {
        return after_bytes;
    }
    reach_all(self, after_bytes);
    return finish_state(self);
}

size_t states_size(const gbnf_states *self) {
    return self->sets.items.count * sizeof(gbnf_item) + self->sets.ends.count * sizeof(size_t) +
           (self->sets.table_size + self->first_move.count + self->moves.count) * sizeof(set_id);
}

bool states_collect(gbnf_states *self, set_id *kept, size_t count) {
    forget_reached(self);
    self->first_move.count = 0;
    self->moves.count = 0;
    return sets_collect(&self->sets, kept, count);
}
