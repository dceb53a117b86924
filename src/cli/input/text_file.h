/* Reading the text files that users name. */
#ifndef REINS_TEXT_FILE_H
#define REINS_TEXT_FILE_H

#include "core/array.h"
#include "reins.h"

/* Fills an empty buffer with the file as it is, or with standard input if `path` is NULL. */
reins_status file_read(const char *path, buffer *out, reins_error *error);

/* The same for a file that must be UTF-8: without its byte-order mark, and with LF for CRLF. */
reins_status text_file_read(const char *path, buffer *out, reins_error *error);

/* Those two refuse a file above 32 MiB, and this one above `limit` bytes. */
reins_status text_file_read_up_to(const char *path, size_t limit, buffer *out, reins_error *error);

/* Whether `path` is another name for standard input, as /dev/stdin is. */
bool file_is_standard_input(const char *path);

#endif
