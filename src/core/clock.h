#ifndef REINS_CLOCK_H
#define REINS_CLOCK_H

#include <time.h>

/* Milliseconds since some fixed moment. */
static inline double clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* The moment `ms` from now, as pthread_cond_timedwait takes it. */
static inline struct timespec clock_deadline(int ms) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long nanoseconds = now.tv_nsec + ms * 1000000L;
    return (struct timespec){now.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
}

#endif
