/* The files of web/ and presets/, which embed.cmake puts into the program. */
#ifndef REINS_SERVER_EMBEDDED_H
#define REINS_SERVER_EMBEDDED_H

#include "core/array.h"

typedef struct {
    const char *name; /* as in main.js or presets/no-loops.json */
    slice contents;
} embedded_file;

/* Ends with one that has no name. */
extern const embedded_file embedded_files[];

#endif
