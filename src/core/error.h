/* Filling a reins_error. Each function accepts NULL for `error` and returns the status it set. */
#ifndef REINS_ERROR_H
#define REINS_ERROR_H

#include "reins.h"

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Returns from the calling function if `call` fails. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        reins_status try_status = (call);                                                          \
        if (try_status != REINS_OK) {                                                              \
            return try_status;                                                                     \
        }                                                                                          \
    } while (0)

/* The message is cut to fit, and control characters and invalid bytes in it become escapes, so
 * users' text may be formatted into it as it is. `line` and `column` are 0 for no place. */
PRINTF_LIKE(5, 6)
void error_write(reins_error *error, reins_status status, int32_t line, int32_t column,
                 const char *format, ...);

/* Macros, so that a static analyser sees which status comes back. */
#define error_set(error, status, ...)                                                              \
    (error_write(error, status, 0, 0, __VA_ARGS__), (reins_status)(status))
#define error_input(error, ...) error_set(error, REINS_ERROR_INPUT, __VA_ARGS__)
#define error_failed(error, ...) error_set(error, REINS_ERROR_FAILED, __VA_ARGS__)
#define error_memory(error) error_set(error, REINS_ERROR_MEMORY, "out of memory")

/* Where a reader that can go on after an error reports each one. */
typedef struct {
    reins_finding_sink sink;
    void *user;
} findings;

/* The two arguments of "%.*s" for quoting a user's text, cut to a readable length. */
#define EXCERPT(bytes, size) (int)((size) < 80 ? (size) : 80), (bytes)

#endif
