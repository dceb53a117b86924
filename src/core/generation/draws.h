/* What a token's draw left behind: what mirostat and adaptive-p learnt from it, and the
 * probabilities that the host asked for. Tokens with neither, such as accepted ones, take no room.
 */
#ifndef REINS_DRAWS_H
#define REINS_DRAWS_H

#include "core/sampler/chain.h"

typedef ARRAY(reins_choice) choice_list;

typedef struct {
    int32_t position;
    feedback learnt;
    size_t choices_end;
} draw_record;

/* Zeroed, it is empty. */
typedef struct {
    ARRAY(draw_record) records;
    choice_list choices;
} draw_log;

bool draw_log_add(draw_log *self, int32_t position, feedback learnt, const choice_list *choices);
void draw_log_rewind(draw_log *self, int32_t length);
void draw_log_free(draw_log *self);

feedback draw_log_learnt(const draw_log *self);

/* NULL, and a count of 0, where there are none. */
const reins_choice *draw_log_choices(const draw_log *self, int32_t position, int32_t *count);

/* Fills `out` with a place for the drawn token, then the pool's `count` most likely candidates, and
 * `of` with the softmax that they are from. */
bool choices_list(choice_list *out, pool *from, int32_t count, softmax *of);

#endif
