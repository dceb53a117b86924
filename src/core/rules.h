/* What is compiled once and shared between generations. */
#ifndef REINS_RULES_H
#define REINS_RULES_H

#include "core/adjustment.h"
#include "core/allow/rules.h"
#include "core/bans/watch.h"
#include "core/repetition/breakers.h"
#include "core/rule/rule_set.h"
#include "core/script/script.h"
#include "core/words/turns.h"

struct reins_rules {
    const reins_vocab *vocab; /* NULL in rules that are only checked */
    ARRAY(script) scripts;    /* the option `script`, also if it is empty, and then the others */
    rule_set rule_set;
    ban_rules bans;
    reasoning_tags tags;
    allow_rules allowed;
    string_list stop_strings;
    automaton stops;
    adjustment_list biases;
    breakers breakers;
    turn_headers headers;
    uint64_t hashes[LIBRARY_OPTION_COUNT]; /* of the options that are rules, as they were */
};

/* Reports the error on each line of the rules and the scripts that has one. Returns whether there
 * were any. */
bool rules_report_line_errors(const reins_options *options, findings to);

/* The memory that they hold. */
size_t rules_bytes(const reins_rules *rules);

#endif
