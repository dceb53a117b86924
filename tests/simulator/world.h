/* Everything that one simulated run is made of, drawn from one seed. It is described here in plain
 * terms for the reference, and in `options` for Reins. */
#ifndef REINS_SIMULATOR_WORLD_H
#define REINS_SIMULATOR_WORLD_H

#include "support/testing.h"

enum { TEXT_MAX = 24, CHOICES_MAX = 3, LINES_MAX = 12, LIST_MAX = 6, TOKENS_MAX = 40 };

typedef struct {
    char bytes[TEXT_MAX];
    size_t size;
} short_text;

typedef enum { LINE_EXIT, LINE_JUMP, LINE_LOGIT, LINE_SETTING, LINE_CLEAR } line_kind;

typedef struct {
    line_kind kind;
    bool persistent;
    int duration;
    short_text phrases[CHOICES_MAX];
    token_list spellings[CHOICES_MAX];
    int phrase_count;
    double biases[CHOICES_MAX];
    int bias_count;
    bool ramp;
    option_id setting;
    double delta;
} script_line;

typedef struct {
    string_list pieces;
    reins_vocab *vocab;
    reins_options *options;

    script_line lines[LINES_MAX];
    int line_count;
    short_text bans[LIST_MAX], stops[LIST_MAX];
    int ban_count, stop_count;

    /* The model. */
    uint64_t key;
    int likely;         /* tokens from this id on are filler, and unlikely */
    double spread;      /* of the likely tokens' logits */
    int possible_of_16; /* the others have -inf */
    bool can_truncate, forgets;
    bool crowded; /* most tokens are banned */
} world;

void world_make(world *self, dice *from);
void world_free(world *self);

/* A logits_function, for which `user` is the world. */
void world_logits(const void *user, const token_list *tokens, float *logits);

#endif
