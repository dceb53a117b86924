/* A prompt less its blocks of reasoning and its white space. Templates drop earlier reasoning from
 * the history, so it is by their gists that two prompts are known for one conversation. */
#ifndef REINS_GIST_H
#define REINS_GIST_H

#include "core/rules.h"

/* Fills an empty list. Returns false if memory runs out. */
bool gist_of(const reins_rules *rules, const token_list *prompt, token_list *gist);

#endif
