/* How long work learns that nobody wants its result any more. */
#ifndef REINS_CANCEL_H
#define REINS_CANCEL_H

#include "core/error.h"

#include <stdbool.h>

/* Work that waits for something else asks this often. */
enum { CANCEL_POLL_MS = 50 };

/* Zeroed, it never cancels. It is asked only on the thread that began the work. */
typedef struct {
    bool (*is_wanted)(void *user);
    void *user;
} cancel_check;

#define NEVER_CANCEL ((cancel_check){0})

/* Fails if the work is no longer wanted. */
static inline reins_status cancel_poll(cancel_check self, reins_error *error) {
    return !self.is_wanted || self.is_wanted(self.user)
               ? REINS_OK
               : error_failed(error, "the request was given up");
}

#endif
