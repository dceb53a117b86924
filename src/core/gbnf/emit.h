/* Writing the instructions for GBNF's constructs. */
#ifndef REINS_GBNF_EMIT_H
#define REINS_GBNF_EMIT_H

#include "core/gbnf/program.h"

enum { EMIT_WRITTEN_MAX = 1 << 22, EMIT_UNBOUNDED = -1 };

/* After a failure all calls do nothing, so one check can follow several. */
typedef struct {
    gbnf_program *program;
    size_t written;      /* instructions, those that were moved or dropped again included */
    reins_status status; /* REINS_ERROR_INPUT once `written` would pass EMIT_WRITTEN_MAX */
} emitter;

static inline int32_t emit_here(const emitter *self) {
    return (int32_t)self->program->code.count;
}

void emit(emitter *self, gbnf_opcode opcode, int32_t operand);
void emit_character(emitter *self, int32_t character);

/* Alternatives: start with `choice_open`, put `choice_next` between them, end with `choice_close`.
 */
typedef struct {
    int32_t fork; /* the place kept before the current alternative */
    int32_t
        last_jump; /* the jumps to the end are a list through their operands, until it is known */
} emitted_choice;

emitted_choice emit_choice_open(emitter *self);
void emit_choice_next(emitter *self, emitted_choice *choice);
void emit_choice_close(emitter *self, emitted_choice choice);

/* Repeats the instructions from `start` on. `most` may be EMIT_UNBOUNDED. */
void emit_repeat(emitter *self, int32_t start, int32_t least, int32_t most);

typedef struct {
    int32_t first, last;
} character_range;

/* One character in the ranges, or with `negated` any other but NUL, as valid UTF-8. Sorts the
 * ranges. Returns false if there is no such character. */
bool emit_class(emitter *self, character_range *ranges, size_t count, bool negated);

#endif
