/* The ids that tie a tool's result to its call. */
#ifndef REINS_CALL_IDS_H
#define REINS_CALL_IDS_H

#include "core/array.h"

typedef struct {
    char text[32];
} call_id;

/* A random one, of nine letters and digits if `is_short`. False if the system has no randomness. */
bool call_id_draw(bool is_short, call_id *out);

/* The id itself if it is a short one, else a short one that depends on it alone. */
call_id call_id_shorten(slice id);

#endif
