#include "core/gbnf/emit.h"

#include "core/utf8.h"

#include <string.h>

enum { NO_JUMP = -1, LAST_CHARACTER = 0x10FFFF };

static void append(emitter *self, const gbnf_instruction *code, size_t count) {
    gbnf_program *program = self->program;
    if (self->status != REINS_OK) {
        return;
    }
    self->written += count;
    if (self->written > EMIT_WRITTEN_MAX) {
        self->status = REINS_ERROR_INPUT;
    } else if (!array_room(&program->code, count)) {
        self->status = REINS_ERROR_MEMORY;
    } else {
        memcpy(program->code.at + program->code.count, code, count * sizeof *code);
        program->code.count += count;
    }
}

void emit(emitter *self, gbnf_opcode opcode, int32_t operand) {
    append(self, &(gbnf_instruction){.opcode = (uint8_t)opcode, .operand = operand}, 1);
}

/* Each byte lies between that of `first` and that of `last`. */
static void emit_bytes_between(emitter *self, int32_t first, int32_t last) {
    char low[UTF8_MAX];
    char high[UTF8_MAX];
    size_t size = utf8_encode(first, low);
    utf8_encode(last, high);
    for (size_t i = 0; i < size; i++) {
        append(self, &(gbnf_instruction){GBNF_BYTE, (uint8_t)low[i], (uint8_t)high[i], 0}, 1);
    }
}

void emit_character(emitter *self, int32_t character) {
    emit_bytes_between(self, character, character);
}

/* ---- Alternatives and repetitions ---- */

emitted_choice emit_choice_open(emitter *self) {
    emitted_choice choice = {emit_here(self), NO_JUMP};
    emit(self, GBNF_JUMP, 1);
    return choice;
}

void emit_choice_next(emitter *self, emitted_choice *choice) {
    int32_t jump = emit_here(self);
    emit(self, GBNF_JUMP, choice->last_jump);
    emit(self, GBNF_JUMP, 1);
    if (self->status == REINS_OK) {
        self->program->code.at[choice->fork] =
            (gbnf_instruction){.opcode = GBNF_FORK, .operand = jump + 1 - choice->fork};
        *choice = (emitted_choice){jump + 1, jump};
    }
}

void emit_choice_close(emitter *self, emitted_choice choice) {
    for (int32_t at = choice.last_jump; at != NO_JUMP;) {
        gbnf_instruction *jump = &self->program->code.at[at];
        int32_t earlier = jump->operand;
        jump->operand = emit_here(self) - at;
        at = earlier;
    }
}

static void emit_copies(emitter *self, const gbnf_instruction *item, int32_t size, int32_t least,
                        int32_t most) {
    for (int32_t i = 0; i < least && self->status == REINS_OK; i++) {
        append(self, item, (size_t)size);
    }
    if (most == EMIT_UNBOUNDED && least > 0) {
        emit(self, GBNF_FORK, -size);
    } else if (most == EMIT_UNBOUNDED) {
        emit(self, GBNF_FORK, size + 2);
        append(self, item, (size_t)size);
        emit(self, GBNF_JUMP, -size - 1);
    }
    for (int64_t left = most - least; left > 0 && self->status == REINS_OK; left--) {
        /* A jump past the limit belongs to a program that is about to fail. */
        emit(self, GBNF_FORK, (int32_t)MIN(left * (size + 1), EMIT_WRITTEN_MAX));
        append(self, item, (size_t)size);
    }
}

void emit_repeat(emitter *self, int32_t start, int32_t least, int32_t most) {
    int32_t size = emit_here(self) - start;
    if (size == 0 || self->status != REINS_OK) {
        return;
    }
    gbnf_instruction *item = malloc((size_t)size * sizeof *item);
    if (!item) {
        self->status = REINS_ERROR_MEMORY;
        return;
    }
    memcpy(item, self->program->code.at + start, (size_t)size * sizeof *item);
    self->program->code.count = (size_t)start;
    emit_copies(self, item, size, least, most);
    free(item);
}

/* ---- Character classes ---- */

/* The end of the longest run from `first` that is a range in each byte of its UTF-8. Such a run is
 * made of whole blocks of 64^n characters, within one block of the next size. */
static int32_t end_of_run(int32_t first, int32_t last) {
    if (first < 0x80) {
        return MIN(last, 0x7F);
    }
    int32_t block = 1;
    while (first % (block * 64) == 0 && last - first + 1 >= block * 64) {
        block *= 64;
    }
    int32_t same_size = first < 0x800 ? 0x7FF : first < 0x10000 ? 0xFFFF : LAST_CHARACTER;
    last = MIN(MIN(last, same_size), first | (block * 64 - 1));
    return first + (last - first + 1) / block * block - 1;
}

typedef struct {
    emitter *out;
    emitted_choice choice;
    bool any;
} class_writer;

static void add_runs(class_writer *self, int32_t first, int32_t last) {
    while (first <= last) {
        if (self->any) {
            emit_choice_next(self->out, &self->choice);
        }
        self->any = true;
        int32_t end = end_of_run(first, last);
        emit_bytes_between(self->out, first, end);
        first = end + 1;
    }
}

/* UTF-8 has no surrogates. */
static void add_range(class_writer *self, int32_t first, int32_t last) {
    add_runs(self, first, MIN(last, 0xD7FF));
    add_runs(self, MAX(first, 0xE000), last);
}

static int by_first(const void *a, const void *b) {
    return ((const character_range *)a)->first - ((const character_range *)b)->first;
}

bool emit_class(emitter *self, character_range *ranges, size_t count, bool negated) {
    if (count > 0) {
        qsort(ranges, count, sizeof *ranges, by_first);
    }
    class_writer writer = {self, emit_choice_open(self), false};
    int32_t next = negated ? 1 : 0; /* all before it is dealt with */
    for (size_t i = 0; i < count; i++) {
        if (negated) {
            add_range(&writer, next, ranges[i].first - 1);
        } else {
            add_range(&writer, MAX(next, ranges[i].first), ranges[i].last);
        }
        next = MAX(next, ranges[i].last + 1);
    }
    if (negated) {
        add_range(&writer, next, LAST_CHARACTER);
    }
    emit_choice_close(self, writer.choice);
    return writer.any;
}
