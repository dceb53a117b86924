/* Where libllama's log goes: its errors into our messages, the rest to `note` or nowhere.
 * libllama has one logger for the process, so the model opened last decides. */
#ifndef REINS_LLAMA_LOG_H
#define REINS_LLAMA_LOG_H

#include "core/error.h"

#include <ggml.h>
#include <stdbool.h>

/* `note` may be NULL. */
void log_start(void (*note)(const char *message), bool verbose);

/* The callback that libllama gets, for libmtmd too. */
void log_receive(enum ggml_log_level level, const char *text, void *user);

PRINTF_LIKE(1, 2) void log_note(const char *format, ...);

/* A note that only a verbose log shows. */
PRINTF_LIKE(1, 2) void log_detail(const char *format, ...);

/* Sends the lines that libllama logs on this thread to `reader` alone. NULL ends that. */
void log_divert(void (*reader)(const char *line, void *user), void *user);

/* Call before a function of libllama whose failure will need a reason. */
void log_forget(void);

/* The first error that this thread has logged since. Later ones only say that it was passed up. */
const char *log_reason(void);

/* Whether any of those errors was a failed allocation. */
bool log_ran_out_of_memory(void);

#endif
