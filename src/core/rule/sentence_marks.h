/* Whether a full stop, or a mark like it, ends its sentence. */
#ifndef REINS_RULE_SENTENCE_MARKS_H
#define REINS_RULE_SENTENCE_MARKS_H

#include "core/rule/events.h"

typedef struct {
    bool ends;
    bool is_final; /* else `ends` is a guess, and more text may change it or move `offset` on */
    size_t offset; /* after the marks, and the quotes and brackets that close there */
} sentence_end;

bool is_sentence_mark(int32_t character);

/* Whether it is an English word that often starts sentences, and is seldom part of a name. */
bool is_sentence_starter(slice word);

/* `text` starts with the sentence, and has such a mark at `offset`. */
sentence_end sentence_end_at(slice text, size_t offset, text_future future);

#endif
