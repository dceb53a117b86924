#include "core/draft/edits.h"

#include <string.h>

enum { DOUBT_ENOUGH = 2, DOUBT_MAX = 4 };

/* Compares at least one. */
static bool same_tokens(const reins_token *tokens, int32_t a, int32_t b, int32_t count) {
    return tokens[a] == tokens[b] &&
           (count <= 1 || memcmp(tokens + a, tokens + b, (size_t)count * sizeof *tokens) == 0);
}

const known_edit *edits_find(const edit_list *self, const reins_token *tokens, int32_t length,
                             int32_t source) {
    for (const known_edit *known = self->at; known < self->at + EDITS_MAX; known++) {
        if (known->times > 0 && source + known->removed < length &&
            same_tokens(tokens, known->from, source, known->removed)) {
            return known;
        }
    }
    return NULL;
}

void edits_note(edit_list *self, const reins_token *tokens, copy_trail before, copy_trail after) {
    known_edit made = {before.source, after.source - before.source, before.at, after.at - before.at,
                       1};
    if (before.at == 0 || made.removed < 0 || abs(made.removed - made.added) > EDIT_ADDED_MAX) {
        return;
    }
    while (made.removed > 0 && made.added > 0 &&
           tokens[made.from + made.removed - 1] == tokens[made.to + made.added - 1]) {
        made.removed--;
        made.added--;
    }
    if (made.removed == 0 || made.removed > EDIT_REMOVED_MAX || made.added > EDIT_ADDED_MAX) {
        return;
    }
    const known_edit *known = edits_find(self, tokens, after.at, made.from);
    if (known) {
        bool again = known->removed == made.removed && known->added == made.added &&
                     (made.added == 0 || same_tokens(tokens, known->to, made.to, made.added));
        made.times += again ? known->times : 0;
        self->doubt = again ? MAX(self->doubt - DOUBT_ENOUGH, 0) : self->doubt;
        self->at[known - self->at] = made;
    } else {
        self->at[self->oldest] = made;
        self->oldest = (self->oldest + 1) % EDITS_MAX;
    }
}

bool edits_expect(const edit_list *self, const known_edit *known) {
    return known->times > 1 || self->doubt < DOUBT_ENOUGH;
}

void edits_forget(edit_list *self, const known_edit *declined) {
    self->at[declined - self->at].times = 0;
    self->doubt = MIN(self->doubt + 1, DOUBT_MAX);
}
