/* The reasoning tags that today's models use. Both functions return "OPEN,CLOSE", or NULL. */
#ifndef REINS_REASONING_KNOWN_H
#define REINS_REASONING_KNOWN_H

#include "core/vocab.h"

/* The first pair that the vocabulary has as special tokens. */
const char *known_tags_of_vocab(const reins_vocab *vocab);

/* The first pair that a text, such as a chat template, mentions. */
const char *known_tags_in_text(slice text);

/* Sets `reasoning_tokens`, where it is `auto`, to that pair, if there is one. */
reins_status known_tags_adopt(reins_options *options, slice text, reins_error *error);

#endif
