/* Writes the grammar of a reply's tool calls, in llguidance's dialect of Lark. It is over bytes, so
 * it holds however the model's tokens spell the markup. */
#ifndef REINS_CALL_GRAMMAR_H
#define REINS_CALL_GRAMMAR_H

#include "chat/tools.h"
#include "core/reasoning/known.h"

enum { CALL_GRAMMAR_BYTES_MAX = 4 << 20 };

typedef struct {
    const known_markup *markup;
    const toolset *tools;
    bool several;        /* calls in one reply */
    slice answer_schema; /* unless it is empty, JSON of this schema may come in place of calls */
} call_rules;

/* Appends to `out`. */
reins_status call_grammar_write(const call_rules *rules, buffer *out, reins_error *error);

#endif
