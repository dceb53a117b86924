#include "core/error.h"

#include "core/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_write(reins_error *error, reins_status status, int32_t line, int32_t column,
                 const char *format, ...) {
    if (!error) {
        return;
    }
    /* Formatted apart first, because the arguments may point into `error`. */
    char raw[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);

    error->status = status;
    error->line = line;
    error->column = column;
    utf8_printable(raw, strlen(raw), error->message, sizeof error->message);
}
