/* glibc has a heap for each thread, and keeps what was freed there. With a thread for each
 * connection, every heap would stay as large as its heaviest request. */
#ifndef REINS_SERVER_HEAP_H
#define REINS_SERVER_HEAP_H

#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* Keeps large blocks out of the heaps. Unless the threshold is set, even to its default, glibc
 * raises it once a large block has been freed. */
static inline void heap_keep_flat(void) {
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
#endif
}

/* Gives free pages back to the system, after work that may have freed many small blocks. */
static inline void heap_trim(void) {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

#endif
