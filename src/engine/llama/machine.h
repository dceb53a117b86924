/* How much of the machine this process may use, within its affinity and its container's limits. */
#ifndef REINS_LLAMA_MACHINE_H
#define REINS_LLAMA_MACHINE_H

#include <stdint.h>

/* Physical cores: a second thread on a core only competes for the same arithmetic units. */
int32_t machine_cores(void);

/* Bytes that can be had without swapping. */
double machine_free_memory(void);

#endif
