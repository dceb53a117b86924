/* What a loop is. docs/reference/loops.md has the definition.
 *
 * Functions that return false have run out of memory. */
#ifndef REINS_WORD_LOOPS_H
#define REINS_WORD_LOOPS_H

#include "core/repetition/seqrep.h"
#include "core/words/cursor.h"

typedef struct {
    int32_t length; /* of the shortest loop, in steps of seqrep's matcher over words */
    float penalty;
} loop_config;

static inline loop_config loop_config_of(const reins_options *options) {
    return (loop_config){options_int(options, OPT_loop_length),
                         (float)options->number[OPT_loop_penalty]};
}

/* Zeroed but for the first two, it is ready. */
typedef struct {
    loop_config config;
    word_cursor *text;
    seqrep matcher;
} loop_finder;

void loop_finder_free(loop_finder *self);

/* The first word of a loop that the last word is part of, or NO_POSITION. */
bool loop_find(loop_finder *self, int32_t *start);

/* The first word that may yet turn out to start a loop. The count of words if there is none. */
int32_t loop_open_word(const loop_finder *self);

#endif
