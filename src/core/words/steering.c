#include "core/words/steering.h"

#include <math.h>
#include <string.h>
#include <utf8proc.h>

enum {
    PENALTY_WINDOW = 1024, /* words; a loop with a longer period is still found */
    PENALTY_LENGTH_MAX = 8,
    WORN_WINDOW = 64, /* words */
    WORN_NAME_USES = 4,
    PIECE_BYTES_MAX = 64,
};

#define PENALTY_BASE 1.75F
#define WORN_SCALE 0.8F /* of the penalty, for a recent word that the passage has twice */

/* The token that has the same text with a capital, or REINS_NO_TOKEN. */
static reins_token capitalised(const reins_vocab *vocab, reins_token token) {
    slice piece = vocab_text(vocab, token);
    size_t start = piece.bytes[0] == ' ';
    int32_t letter;
    ssize_t size = utf8proc_iterate((const uint8_t *)piece.bytes + start,
                                    (ssize_t)(piece.size - start), &letter);
    char changed[PIECE_BYTES_MAX + UTF8_MAX];
    if (size <= 0 || piece.size > PIECE_BYTES_MAX) {
        return REINS_NO_TOKEN;
    }
    memcpy(changed, piece.bytes, piece.size);
    return utf8proc_encode_char(utf8proc_toupper(letter), (uint8_t *)changed + start) == size
               ? vocab_find(vocab, (slice){changed, piece.size})
               : REINS_NO_TOKEN;
}

/* Penalties, with the longest repeat's for each token. They start at `first` in `list`. */
typedef struct {
    const word_cursor *text;
    float penalty;
    adjustment_index *index;
    adjustment_list *list;
    size_t first;
} penalty_set;

static bool is_outweighed(const penalty_set *self, reins_token token, int32_t length) {
    const adjustment *known = adjustment_find(self->index, self->list, self->first, token);
    return known && known->detail >= length;
}

static bool penalise_token(penalty_set *self, reins_token token, int32_t length) {
    if (token == REINS_NO_TOKEN || is_outweighed(self, token, length)) {
        return true;
    }
    float scale = length == 0 ? WORN_SCALE : powf(PENALTY_BASE, (float)(length - 1));
    adjustment added = {token, -self->penalty * scale, BY_LOOP, length};
    adjustment *known = adjustment_find(self->index, self->list, self->first, token);
    if (known) {
        *known = added;
    }
    return known || adjustment_add(self->index, self->list, added);
}

/* Names are spared, so a model that is kept from all else may write little but one name. Only where
 * that would start is it penalised, so that it is left out and not misspelt. */
static bool is_worn_name(const word_cursor *text, int32_t index) {
    int32_t last = word_cursor_count(text) - 1;
    if (!word_has(text, index, WORD_CAPITAL) || word_has(text, index, WORD_LITERAL | WORD_CODE) ||
        (word_is_name(&text->words.at[index].read) && word_has(text, index - 1, WORD_CAPITAL) &&
         text->words.at[index - 1].read.symbol == text->words.at[last].read.symbol)) {
        return false;
    }
    int32_t uses = 0;
    for (int32_t at = MAX(text->words.at[last].passage, last - WORN_WINDOW); at <= last; at++) {
        uses += text->words.at[at].read.symbol == text->words.at[index].read.symbol;
    }
    return uses >= WORN_NAME_USES;
}

/* Writing the word at `index` again would go on with a repeat of `length` words. */
static bool penalise_word(penalty_set *self, int32_t index, int32_t length) {
    const word_cursor *text = self->text;
    reins_token token = text->words.at[index].token;
    if (is_outweighed(self, token, length) ||
        !(word_cursor_is_free(text, index) || is_worn_name(text, index)) ||
        !word_cursor_may_follow(text, index) ||
        word_cursor_ends_copy(text, index, (word_range){0})) {
        return true;
    }
    return penalise_token(self, token, length) &&
           (length == 0 || penalise_token(self, capitalised(text->source->vocab, token), length));
}

bool loop_penalties(const word_cursor *text, float penalty, adjustment_index *index,
                    adjustment_list *out) {
    int32_t last = word_cursor_count(text) - 1;
    int32_t window = MAX(text->words.at[last].passage, last - PENALTY_WINDOW);
    penalty_set penalties = {text, penalty, index, out, out->count};
    bool fits = true;
    history_search search = word_cursor_find(text, 1, last, window);
    for (int32_t place; fits && (place = history_next(&search)) != NO_POSITION;) {
        fits = penalise_word(&penalties, place + 1,
                             word_cursor_match(text, place, last, PENALTY_LENGTH_MAX));
    }
    /* Kept from its loop, a model tends to shuffle the same few words. */
    for (int32_t at = last; fits && at >= MAX(window, last - WORN_WINDOW); at--) {
        fits = !word_cursor_is_repeat(text, 1, at) || penalise_word(&penalties, at, 0);
    }
    return fits;
}
