/* What a terminal may be sent. */
#ifndef REINS_TERMINAL_H
#define REINS_TERMINAL_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define STYLE_PLAIN "\033[0m"
#define STYLE_BOLD "\033[1m"
#define STYLE_FAINT "\033[2m"
#define STYLE_ITALIC "\033[3m"
#define STYLE_RED "\033[31m"
#define STYLE_STRUCK "\033[9;31m"

bool is_terminal(FILE *file);

/* Whether it is a terminal that knows escape codes. */
bool terminal_is_capable(FILE *file);

/* The same, unless NO_COLOR is set. */
bool terminal_has_styles(FILE *file);

/* Sends a style, if `file` takes any. */
void terminal_style(FILE *file, const char *style);

/* The colour of a phase, counted from 1. None is red, which is for rewinds. */
const char *style_of_phase(int32_t phase);

/* In columns; 0 if it is not known. */
int terminal_width(FILE *file);

#endif
