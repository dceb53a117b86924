/* What a matcher needs to know of a program beyond its instructions. */
#ifndef REINS_GBNF_ANALYSIS_H
#define REINS_GBNF_ANALYSIS_H

#include "core/gbnf/program.h"

/* A call that leads back to its own rule before anything is taken. */
typedef struct {
    int32_t caller, callee;
} left_recursion;

/* Fills in the kinds of bytes, and each rule's rank and whether it is nullable. Returns
 * REINS_ERROR_INPUT, and fills `found`, if there is left recursion. */
reins_status gbnf_analyse(gbnf_program *program, left_recursion *found);

#endif
