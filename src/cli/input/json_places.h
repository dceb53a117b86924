/* Where things stand in the text of a JSON object, which jansson doesn't keep. */
#ifndef REINS_JSON_PLACES_H
#define REINS_JSON_PLACES_H

#include "core/script/script.h"

/* A member of the outermost object. */
typedef struct {
    slice name;         /* as written, without its quotes */
    slice value;        /* and all the text after it */
    source_place place; /* of the name */
} json_member;

typedef ARRAY(json_member) json_member_list;

/* Appends them in order, repeats included. `text` is valid JSON. False if memory runs out. */
bool json_members_of(slice text, json_member_list *members);

/* Where in the file a place in a member's text is. The value is a string, or an array of lines. */
source_place json_place_within(const json_member *member, source_place inner);

#endif
