#include "core/draft/suffix.h"

enum { EXAMINED_MAX = 32 };

/* The length of the longest match with the first `length` tokens, and in `*next` its sequel. */
static int32_t longest_match(const history *past, int32_t length, int32_t *next) {
    const reins_token *tokens = past->tokens.at;
    int32_t best = 0;
    for (int32_t gram = 4; gram > 0 && best == 0; gram /= 2) {
        history_search search = history_find(past, gram, length - 1, 0, DRAFT_MAX);
        int32_t end;
        for (int32_t i = 0; i < EXAMINED_MAX && (end = history_next(&search)) != NO_POSITION; i++) {
            int32_t same = gram;
            while (same < MIN(MATCH_MAX, end + 1) &&
                   tokens[end - same] == tokens[length - 1 - same]) {
                same++;
            }
            *next = same > best ? end + 1 : *next;
            best = MAX(best, same);
        }
    }
    return best;
}

bool suffix_learn(suffix_drafter *self, const draft_config *config, history *past,
                  int32_t settled) {
    (void)config;
    if (!history_index(past, 1) || !history_index(past, 2) || !history_index(past, 4)) {
        return false;
    }
    self->learnt = self->past_prompt ? self->learnt : settled;
    self->past_prompt = true;
    for (; self->learnt < settled; self->learnt++) {
        int32_t next = 0;
        int32_t same = longest_match(past, self->learnt, &next);
        self->tried[same]++;
        self->right[same] += past->tokens.at[next] == past->tokens.at[self->learnt];
    }
    return true;
}

int32_t suffix_draft(const suffix_drafter *self, const draft_config *config, const history *past,
                     guess *out, int32_t limit) {
    int32_t length = history_length(past);
    int32_t next = 0;
    int32_t same = longest_match(past, length, &next);
    int32_t count = 0;
    for (; same > 0 && count < limit; count++, same = MIN(same + 1, MATCH_MAX)) {
        float prior = (float)same / (float)(same + 3);
        float chance = ((float)self->right[same] + 4 * prior) / (float)(self->tried[same] + 4);
        if (chance < config->p_min) {
            break;
        }
        out[count] = (guess){token_or_guess(past->tokens.at, length, out, next + count), chance};
    }
    return count;
}
