/* The parsers that we wrote, each as a function of any bytes. It fails where the parser breaks a
 * promise, and uses whatever was accepted. */
#ifndef REINS_FUZZ_TARGETS_H
#define REINS_FUZZ_TARGETS_H

#include "support/testing.h"

typedef struct {
    const char *name; /* also of its folder in inputs/ */
    void (*run)(slice input);
} fuzz_target;

extern const fuzz_target fuzz_targets[];
extern const size_t fuzz_target_count;

#endif
