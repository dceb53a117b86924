/* The last few small replacements that were made in copies. A rename makes the same one again and
 * again. */
#ifndef REINS_DRAFT_EDITS_H
#define REINS_DRAFT_EDITS_H

#include "core/draft/places.h"

enum { EDITS_MAX = 8, EDIT_REMOVED_MAX = 4, EDIT_ADDED_MAX = 8 };

/* The `removed` tokens at position `from` became the `added` tokens at position `to`. */
typedef struct {
    int32_t from, removed, to, added;
    int32_t times; /* in a row; 0 for an unused entry */
} known_edit;

/* Zeroed, it is empty. */
typedef struct {
    known_edit at[EDITS_MAX];
    int32_t oldest;
    int32_t doubt; /* rises with each edit that is left out, and falls with each made again */
} edit_list;

/* Notes what happened between two trails, if that is a small edit. */
void edits_note(edit_list *self, const reins_token *tokens, copy_trail before, copy_trail after);

/* An edit of the tokens at position `source`, or NULL. It reads only the first `length` tokens. */
const known_edit *edits_find(const edit_list *self, const reins_token *tokens, int32_t length,
                             int32_t source);

/* Whether to guess that it is made again. Not after one time, in a text whose edits seldom recur.
 */
bool edits_expect(const edit_list *self, const known_edit *known);

/* For an edit that was not made where it could have been. */
void edits_forget(edit_list *self, const known_edit *declined);

#endif
