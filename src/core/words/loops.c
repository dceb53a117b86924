#include "core/words/loops.h"

#include <math.h>

enum {
    TOLERANCE = 2,
    MERGE = 2,
    COPY_WORDS = 4,          /* that the prompt must have in a row for them to be a copy */
    ITEM_WORDS_MIN = 5,      /* shorter items, such as "Not at all", repeat for good reasons */
    ITEM_LENGTHS = 2,        /* an item that has repeated this many loops' lengths need not end */
    PENALTY_WINDOW = 1024,   /* words; a loop with a longer period is still found */
    PENALTY_LENGTH_MAX = 8,
};

#define PENALTY_BASE 1.75F

void loop_finder_free(loop_finder *self) {
    seqrep_free(&self->matcher);
}

static int32_t length_at(const loop_finder *self, int32_t index) {
    return word_cursor_scale(self->text, index, self->config.length);
}

/* ---- What has to repeat ---- */

static bool ends_a_copy(const word_cursor *text, int32_t index) {
    if (index - text->words.at[index].passage + 1 < COPY_WORDS) {
        return false;
    }
    history_search search = word_cursor_find(text, COPY_WORDS, index, 0);
    int32_t place = history_next(&search);
    while (place >= text->prompt_words) {
        place = history_next(&search);
    }
    return place != NO_POSITION;
}

/* How many of the words from `first` to `last` are the model's own prose. */
static int32_t count_prose(const word_cursor *text, int32_t first, int32_t last) {
    int32_t count = 0;
    int32_t copied = 0; /* words, from `index` back */
    for (int32_t index = last; index >= first; index--) {
        copied = ends_a_copy(text, index) ? COPY_WORDS : copied - 1;
        count += copied <= 0 && !word_cursor_is_fixed(text, index);
    }
    return count;
}

/* ---- Lists ---- */

/* The first word of the item that holds this one, or NO_POSITION if it is more than `most` back. */
static int32_t item_start(const word_cursor *text, int32_t index, int32_t most) {
    for (int32_t at = index; index - at < most && word_has(text, at, WORD_IN_ITEM); at--) {
        if (word_has(text, at, WORD_STARTS_ITEM)) {
            return at;
        }
    }
    return NO_POSITION;
}

static int32_t list_start(const word_cursor *text, int32_t index) {
    int32_t earliest = MAX(text->words.at[index].passage, index - PENALTY_WINDOW);
    while (index > earliest && word_has(text, index - 1, WORD_IN_ITEM)) {
        index--;
    }
    return index;
}

/* Items are often alike on purpose, and other lists may have the same ones. So it takes a whole
 * item that this list already has, or a very long run of short ones. */
static int32_t find_in_list(const loop_finder *self, int32_t last) {
    const word_cursor *text = self->text;
    int32_t longest = MIN(ITEM_LENGTHS * length_at(self, last), WORD_MATCH_MAX);
    int32_t start = item_start(text, last, longest);
    int32_t words = start == NO_POSITION ? 0 : last - start + 1;
    bool is_whole =
        words == longest || (words >= ITEM_WORDS_MIN && word_has(text, last, WORD_ENDS_LINE));
    history_search search = word_cursor_find(text, 4, last, list_start(text, last));
    for (int32_t place; (place = history_next(&search)) != NO_POSITION;) {
        int32_t length = word_cursor_match(text, place, last, WORD_MATCH_MAX);
        if (is_whole && length >= words && word_has(text, place - words + 1, WORD_STARTS_ITEM)) {
            return start;
        }
        if (length == WORD_MATCH_MAX) {
            return last - length + 1;
        }
    }
    return NO_POSITION;
}

/* ---- Finding ---- */

bool loop_find(loop_finder *self, int32_t *start) {
    const word_cursor *text = self->text;
    int32_t last = word_cursor_count(text) - 1;
    *start = NO_POSITION;
    if (word_has(text, last, WORD_CODE)) {
        return true;
    }
    bool in_list = word_has(text, last, WORD_IN_ITEM);
    self->matcher.past = &self->text->symbols;
    self->matcher.config = (seqrep_config){.rewind_length = length_at(self, last),
                                           .tolerance = TOLERANCE,
                                           .merge = MERGE,
                                           .last_n = last + 1 - text->words.at[last].passage};
    int32_t found = in_list ? find_in_list(self, last) : NO_POSITION;
    if (!in_list && !seqrep_long_repeat(&self->matcher, &found)) {
        return false;
    }
    int32_t needed = in_list ? MIN(last - found + 1, self->config.length) : length_at(self, last);
    *start = found != NO_POSITION && 2 * count_prose(text, found, last) >= needed ? found : *start;
    return true;
}

static bool has_occurred(const word_cursor *text, int32_t gram, int32_t end) {
    history_search search = word_cursor_find(text, gram, end, text->words.at[end].passage);
    return history_next(&search) != NO_POSITION;
}

/* A loop is taken back to two words that have stood together before, at the furthest. */
int32_t loop_open_word(const loop_finder *self) {
    const word_cursor *text = self->text;
    int32_t count = word_cursor_count(text);
    int32_t passage = array_last(&text->marks)->passage;
    int32_t open = count;
    if (count == passage) {
        return open;
    }
    bool in_list = word_has(text, count - 1, WORD_IN_ITEM);
    int32_t reach = length_at(self, count - 1) * (in_list ? ITEM_LENGTHS : 1);
    int32_t credits = in_list ? 0 : TOLERANCE;
    for (int32_t index = count - 1; index >= passage && count - index < reach; index--) {
        bool is_known = index == count - 1 ? has_occurred(text, 1, index)
                                           : has_occurred(text, 2, index + 1);
        open = is_known ? index : open;
        credits -= !is_known && (in_list || !has_occurred(text, 1, index));
        if (credits < 0 || word_has(text, index, WORD_STARTS_ITEM)) {
            break;
        }
    }
    return open;
}

/* ---- Steering ---- */

bool loop_penalties(const loop_finder *self, adjustment_index *index, adjustment_list *out) {
    const word_cursor *text = self->text;
    int32_t last = word_cursor_count(text) - 1;
    int32_t window = MAX(text->words.at[last].passage, last - PENALTY_WINDOW);
    size_t first = out->count;
    history_search search = word_cursor_find(text, 1, last, window);
    for (int32_t place; (place = history_next(&search)) != NO_POSITION;) {
        int32_t length = word_cursor_match(text, place, last, PENALTY_LENGTH_MAX);
        reins_token token = text->words.at[place + 1].token;
        adjustment *known = adjustment_find(index, out, first, token);
        if ((known && known->detail >= length) || !word_cursor_is_free(text, place + 1) ||
            !word_cursor_may_follow(text, place + 1) || ends_a_copy(text, place + 1)) {
            continue;
        }
        float delta = -self->config.penalty * powf(PENALTY_BASE, (float)(length - 1));
        adjustment added = {token, delta, BY_LOOP, length};
        if (known) {
            *known = added;
        } else if (!adjustment_add(index, out, added)) {
            return false;
        }
    }
    return true;
}
