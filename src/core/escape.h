/* The backslash escapes of scripts and prompts: \n \r \t \\ \" \' and \xHH. */
#ifndef REINS_ESCAPE_H
#define REINS_ESCAPE_H

#include "core/array.h"

/* Reads the escape that `text` starts with. Returns its size, or 0 if there is none. */
size_t escape_read(slice text, char *byte);

#endif
