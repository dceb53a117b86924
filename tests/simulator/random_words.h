/* The parts of a world that has words. In any other, these do nothing. */
#ifndef REINS_SIMULATOR_RANDOM_WORDS_H
#define REINS_SIMULATOR_RANDOM_WORDS_H

#include "world.h"

void add_word_pieces(world *self, dice *from);
void add_earlier_replies(world *self, dice *from);
void choose_word_controls(world *self, dice *from);

/* Fills `prompt_words`. The prompt and the options must be complete. */
void read_prompt_words(world *self);

#endif
