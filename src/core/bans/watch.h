/* Follows a generation's text for banned strings, and says which tokens a match concerns. */
#ifndef REINS_BAN_WATCH_H
#define REINS_BAN_WATCH_H

#include "core/bans/strings.h"
#include "core/transcript.h"

enum { NO_MATCH = -1 };

typedef struct {
    const ban_strings *strings;
    const reins_vocab *vocab;
    transcript seen;
    ARRAY(uint32_t) nodes; /* [n] is the finder's node after n tokens */

    /* Not state: what the last push or cut found. */
    int32_t match; /* the token in which it starts, or NO_MATCH */
    buffer match_text;
} ban_watch;

bool ban_watch_init(ban_watch *self, const ban_strings *strings, const reins_vocab *vocab);
void ban_watch_free(ban_watch *self);

/* Follows the last of `tokens`. After a failure, rewind to before it. */
bool ban_watch_push(ban_watch *self, const token_list *tokens);
void ban_watch_rewind(ban_watch *self, int32_t length);

/* Shows the text as it would be if the tokens stopped at `cut`, and with `ending` as if that were
 * its end. The partial token counts as one. ban_watch_uncut must follow, and keeps the match. */
bool ban_watch_cut(ban_watch *self, const token_list *tokens, token_place cut, bool ending);
bool ban_watch_uncut(ban_watch *self, const token_list *tokens);

/* The first token that could still be part of a match, or of an unfinished character. */
int32_t ban_watch_open_from(const ban_watch *self, const token_list *tokens, bool with_matches);

/* Whether the text of the first `length` tokens could be the whole output. */
bool ban_watch_could_end(const ban_watch *self, int32_t length);

#endif
