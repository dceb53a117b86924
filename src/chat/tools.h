/* A request's `tools` and `tool_choice`, checked. */
#ifndef REINS_TOOLS_H
#define REINS_TOOLS_H

#include "reins.h"

#include <jansson.h>
#include <stdbool.h>

enum { TOOLS_MAX = 1024, TOOL_NAME_BYTES_MAX = 256 };

typedef enum { CHOICE_AUTO, CHOICE_NONE, CHOICE_REQUIRED, CHOICE_NAMED } tool_choice;

/* Zeroed, it has no tools. It is to be freed whether or not it was read. */
typedef struct {
    json_t *shown;    /* all of them, for the template; NULL if there are none */
    json_t *callable; /* from a name to {"parameters": a schema, reviewed, "strict": a boolean} */
    tool_choice choice;
} toolset;

reins_status toolset_read(toolset *self, const json_t *body, reins_error *error);
void toolset_free(toolset *self);

/* Every format of calls ends a name with some other byte. */
bool is_tool_name_byte(char byte);

#endif
