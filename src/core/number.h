/* Numbers as text, with a decimal point whatever locale the host program has set. */
#ifndef REINS_NUMBER_H
#define REINS_NUMBER_H

#include "core/array.h"

enum { NUMBER_TEXT_MAX = 32 };

/* Reads the decimal number, or the `inf`, that `text` starts with. Returns its size, or 0. */
size_t number_scan(slice text, double *value);

/* Reads a number that is all of `text`. */
bool number_parse(slice text, double *value);

/* Writes whole numbers in full and others to 7 digits, which is a float's worth. Returns `out`. */
const char *number_format(double value, char out[NUMBER_TEXT_MAX]);

#endif
