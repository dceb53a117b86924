/* Likely mistakes in rules that compile. */
#ifndef REINS_CHECK_H
#define REINS_CHECK_H

#include "core/rules.h"

/* `options` are those that the rules were compiled from, and give the base settings. */
void check_rules(const reins_rules *rules, const reins_options *options, findings to);

#endif
