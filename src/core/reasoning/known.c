#include "core/reasoning/known.h"

#include "core/slice.h"

static const char *const pairs[] = {
    "<think>,</think>",
    "[THINK],[/THINK]",
    "<seed:think>,</seed:think>",
    "<|START_THINKING|>,<|END_THINKING|>",
    "◁think▷,◁/think▷",
};

static slice closing_of(const char *pair) {
    return slice_of(strchr(pair, ',') + 1);
}

static bool is_special(const reins_vocab *vocab, slice text) {
    reins_token token = vocab_find(vocab, text);
    return token != REINS_NO_TOKEN && vocab_is(vocab, token, REINS_PIECE_SPECIAL);
}

const char *known_tags_of_vocab(const reins_vocab *vocab) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        slice opening = {pairs[i], strcspn(pairs[i], ",")};
        if (is_special(vocab, opening) && is_special(vocab, closing_of(pairs[i]))) {
            return pairs[i];
        }
    }
    return NULL;
}

const char *known_tags_in_text(slice text) {
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        /* A template that only strips earlier reasoning names the closing tag alone. */
        if (slice_contains(text, closing_of(pairs[i]))) {
            return pairs[i];
        }
    }
    return NULL;
}
