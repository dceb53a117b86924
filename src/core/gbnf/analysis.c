#include "core/gbnf/analysis.h"

#include "core/error.h"

static void sort_bytes_into_kinds(gbnf_program *program) {
    bool starts_kind[257] = {false};
    for (size_t at = 0; at < program->code.count; at++) {
        gbnf_instruction here = program->code.at[at];
        if (here.opcode == GBNF_BYTE) {
            starts_kind[here.low] = starts_kind[here.high + 1] = true;
        }
    }
    program->kind_of[0] = 0;
    for (int byte = 1; byte < 256; byte++) {
        program->kind_of[byte] = (uint8_t)(program->kind_of[byte - 1] + starts_kind[byte]);
    }
    program->kind_count = program->kind_of[255] + 1;
}

/* A depth-first search of what each rule can reach before it has taken anything. It has a stack of
 * its own, because a chain of rules may be as long as the grammar. */

enum { UNSEEN = 0, OPEN = -1 }; /* ranks, until a rule has its own */
enum { CLOSE_RULE = -1 };

typedef struct {
    int32_t rule;
    int32_t at; /* or CLOSE_RULE */
} task;

typedef struct {
    gbnf_program *program;
    ARRAY(task) tasks;
    bool *reached; /* by instruction */
    int32_t last_rank;
    left_recursion *found;
} search;

static reins_status add_task(search *self, int32_t rule, int32_t at) {
    return array_push(&self->tasks, (task){rule, at}) ? REINS_OK : REINS_ERROR_MEMORY;
}

static reins_status reach(search *self, int32_t rule, int32_t at) {
    bool is_new = !self->reached[at];
    self->reached[at] = true;
    return is_new ? add_task(self, rule, at) : REINS_OK;
}

static reins_status open_rule(search *self, int32_t rule) {
    self->program->rules.at[rule].rank = OPEN;
    TRY(add_task(self, rule, CLOSE_RULE));
    return reach(self, rule, self->program->rules.at[rule].start);
}

static reins_status follow_call(search *self, task call, int32_t callee) {
    gbnf_rule called = self->program->rules.at[callee];
    if (called.rank == OPEN) {
        *self->found = (left_recursion){call.rule, callee};
        return REINS_ERROR_INPUT;
    }
    if (called.rank == UNSEEN) {
        TRY(add_task(self, call.rule, call.at)); /* again, once the callee is closed */
        return open_rule(self, callee);
    }
    return called.nullable ? reach(self, call.rule, call.at + 1) : REINS_OK;
}

static reins_status perform(search *self, task next) {
    gbnf_rule *rule = &self->program->rules.at[next.rule];
    if (next.at == CLOSE_RULE) {
        rule->rank = ++self->last_rank;
        return REINS_OK;
    }
    gbnf_instruction here = self->program->code.at[next.at];
    switch (here.opcode) {
    case GBNF_FORK:
        TRY(reach(self, next.rule, next.at + 1));
        return reach(self, next.rule, next.at + here.operand);
    case GBNF_JUMP:
        return reach(self, next.rule, next.at + here.operand);
    case GBNF_CALL:
        return follow_call(self, next, here.operand);
    case GBNF_RETURN:
        rule->nullable = true;
        return REINS_OK;
    default:
        return REINS_OK;
    }
}

static reins_status search_all(search *self) {
    for (size_t rule = 0; rule < self->program->rules.count; rule++) {
        if (self->program->rules.at[rule].rank == UNSEEN) {
            TRY(open_rule(self, (int32_t)rule));
        }
        while (self->tasks.count > 0) {
            TRY(perform(self, self->tasks.at[--self->tasks.count]));
        }
    }
    return REINS_OK;
}

reins_status gbnf_analyse(gbnf_program *program, left_recursion *found) {
    search self = {program, .reached = calloc(program->code.count, sizeof(bool)), .found = found};
    reins_status status = self.reached ? search_all(&self) : REINS_ERROR_MEMORY;
    free(self.reached);
    array_free(&self.tasks);
    sort_bytes_into_kinds(program);
    return status;
}
