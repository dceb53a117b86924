/* Finds by trial how a model can take tokens back. What it says of itself is not enough: a cache
 * may report success and go on from the wrong state. */
#ifndef REINS_LLAMA_PROBE_H
#define REINS_LLAMA_PROBE_H

#include "engine/backend.h"

/* The probe's longest batch. */
enum { PROBE_BATCH = 3 };

typedef struct {
    bool truncates, restores;
} abilities;

/* Takes at most four short passes, where a batch may have PROBE_BATCH tokens. Truncation is tried
 * only if `free_depth` promises any. Sequence 0 must be empty, and is left so, with checkpoints of
 * two different lengths in its first two slots. Fails only if decoding does, or memory runs out. */
reins_status probe_run(backend *model, abilities *found, reins_error *error);

#endif
