/* A token may end in the middle of a character, which no pattern can judge yet. If that token could
 * not be taken back later, and every character that it may become is banned, as all are by
 * [^\x00-\x7F], it would lead to a dead end. */
#ifndef REINS_HALF_CHARACTER_H
#define REINS_HALF_CHARACTER_H

#include "core/generation/verdict.h"

/* For the last token, which has passed: objects to it in that case. It tries one character for each
 * byte that may come next. Returns false as generation_push does. */
bool half_character_judge(reins_generation *self, verdict *judged);

#endif
