/* What a search for banned text finds. */
#ifndef REINS_BAN_MATCH_H
#define REINS_BAN_MATCH_H

#include "core/array.h"

/* Bytes [start, end) of the text. */
typedef struct {
    size_t start, end;
} text_match;

typedef ARRAY(text_match) match_list;

#endif
