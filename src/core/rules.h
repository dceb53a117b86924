/* What is compiled once and shared between generations. */
#ifndef REINS_RULES_H
#define REINS_RULES_H

#include "core/adjustment.h"
#include "core/bans/strings.h"
#include "core/repetition/breakers.h"
#include "core/script/script.h"

struct reins_rules {
    const reins_vocab *vocab; /* NULL in rules that are only checked */
    script script;
    ban_strings bans;
    automaton stops;
    adjustment_list biases;
    breakers breakers;
};

#endif
