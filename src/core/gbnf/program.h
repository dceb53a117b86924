/* A GBNF grammar as instructions over bytes. Each rule is one run of them, ending in RETURN:
 *
 *   list ::= "x" ("," item)*      BYTE x, FORK +4, BYTE ',', CALL item, JUMP -3, RETURN
 *
 * Jumps are relative, so a counted repetition is a plain copy. */
#ifndef REINS_GBNF_PROGRAM_H
#define REINS_GBNF_PROGRAM_H

#include "core/array.h"
#include "reins.h"

typedef enum {
    /* These four wait for input. */
    GBNF_BYTE,      /* takes a byte from `low` to `high` */
    GBNF_TOKEN,     /* takes the token `operand`, whole */
    GBNF_NOT_TOKEN, /* takes any other token, whole */
    GBNF_ACCEPT,    /* the text is complete */

    GBNF_FORK,  /* goes on both at the next instruction and `operand` away */
    GBNF_JUMP,  /* goes on `operand` away */
    GBNF_CALL,  /* matches the rule `operand` */
    GBNF_RETURN /* ends the rule `operand` */
} gbnf_opcode;

typedef struct {
    uint8_t opcode, low, high;
    int32_t operand;
} gbnf_instruction;

/* Every program begins with CALL root, ACCEPT. */
enum { GBNF_START_AT = 0, GBNF_ACCEPT_AT = 1 };

typedef struct {
    int32_t start;
    int32_t rank;  /* above that of every rule that it can call before it has taken anything */
    bool nullable; /* it can match nothing */
} gbnf_rule;

typedef struct {
    ARRAY(gbnf_instruction) code;
    ARRAY(gbnf_rule) rules;
    /* Bytes that no instruction tells apart share a kind. */
    uint8_t kind_of[256];
    int32_t kind_count;
} gbnf_program;

static inline void gbnf_program_free(gbnf_program *self) {
    array_free(&self->code);
    array_free(&self->rules);
}

#endif
