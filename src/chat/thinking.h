/* How the option `reasoning` reaches a chat template, and what is done where it can't. */
#ifndef REINS_THINKING_H
#define REINS_THINKING_H

#include "chat/conversation.h"

/* The variable by which templates switch reasoning on and off. */
#define THINKING_SWITCH "enable_thinking"

/* Reads `chat_template_kwargs`, which messages call `name`, and adds the switch unless it is there
 * or left to the template. `*variables` is to be released even after a failure. */
reins_status thinking_read_variables(const reins_options *options, const char *name,
                                     json_t **variables, reins_error *error);

/* Whether the template writes something other than `prompt`, or refuses, with the switch turned the
 * other way. That it names the variable proves nothing. */
bool thinking_is_switched(conversation chat, const chat_template *template, slice prompt);

/* The tags in force, as "OPEN,CLOSE"; empty if there are none. */
slice thinking_tags(const reins_options *options, const reins_vocab *vocab);

/* Gives reasoning a budget of 0. Returns false if there are no tags to know it by. */
bool thinking_forbid(reins_options *options, const reins_vocab *vocab);

#endif
