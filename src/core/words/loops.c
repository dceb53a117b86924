#include "core/words/loops.h"

enum {
    TOLERANCE = 2,
    MERGE = 2,
    ITEM_WORDS_MIN = 5,    /* shorter items, such as "Not at all", repeat for good reasons */
    ITEM_LENGTHS = 2,      /* an item that has repeated this many loops' lengths need not end */
    LIST_WORDS_MAX = 1024, /* of a longer list, only the end is looked at */
};

void loop_finder_free(loop_finder *self) {
    seqrep_free(&self->matcher);
}

static int32_t length_at(const loop_finder *self, int32_t index) {
    return word_cursor_scale(self->text, index, self->config.length);
}

/* ---- What has to repeat ---- */

/* Whether the words from `first` to the last have enough of the model's own prose for a loop. */
static bool is_prose(const loop_finder *self, int32_t first, int32_t length, word_range pattern) {
    const word_cursor *text = self->text;
    int32_t count = 0;
    int32_t copied = 0; /* words, from `index` back */
    for (int32_t index = word_cursor_count(text) - 1; index >= first; index--) {
        copied = word_cursor_ends_copy(text, index, pattern) ? COPY_WORDS : copied - 1;
        count += copied <= 0 && !word_cursor_is_fixed(text, index);
    }
    return 2 * count >= length;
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
    int32_t earliest = MAX(text->words.at[index].passage, index - LIST_WORDS_MAX);
    while (index > earliest && word_has(text, index - 1, WORD_IN_ITEM)) {
        index--;
    }
    return index;
}

static word_range first_item(const word_cursor *text, int32_t first, int32_t last) {
    int32_t end = first + 1;
    while (end <= last && !word_has(text, end, WORD_STARTS_ITEM)) {
        end++;
    }
    return (word_range){first, end};
}

/* Finds a whole item that this list already has, or a very long run of short ones. */
static int32_t find_same_items(const loop_finder *self, int32_t list, int32_t last) {
    const word_cursor *text = self->text;
    int32_t longest = MIN(ITEM_LENGTHS * length_at(self, last), WORD_MATCH_MAX);
    int32_t start = item_start(text, last, longest);
    int32_t words = start == NO_POSITION ? 0 : last - start + 1;
    bool is_whole =
        words == longest || (words >= ITEM_WORDS_MIN && word_has(text, last, WORD_ENDS_LINE));
    history_search search = word_cursor_find(text, 4, last, list);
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

/* Looks no further back than the word at `from`. */
static bool find_near_repeat(loop_finder *self, int32_t from, word_range pattern, int32_t *start) {
    int32_t last = word_cursor_count(self->text) - 1;
    int32_t length = length_at(self, last);
    int32_t found;
    self->matcher.past = &self->text->symbols;
    self->matcher.config = (seqrep_config){
        .rewind_length = length, .tolerance = TOLERANCE, .merge = MERGE, .last_n = last + 1 - from};
    if (!seqrep_long_repeat(&self->matcher, &found)) {
        return false;
    }
    *start = found != NO_POSITION && is_prose(self, found, length, pattern) ? found : NO_POSITION;
    return true;
}

/* Items are often alike on purpose: the first sets a pattern for the others, short ones recur, and
 * other lists may have the same ones. None of that is a loop. */
static bool find_in_list(loop_finder *self, int32_t *start) {
    const word_cursor *text = self->text;
    int32_t last = word_cursor_count(text) - 1;
    int32_t list = list_start(text, last);
    int32_t same = find_same_items(self, list, last);
    if (same != NO_POSITION &&
        is_prose(self, same, MIN(last - same + 1, self->config.length), (word_range){0})) {
        *start = same;
        return true;
    }
    if (item_start(text, last, length_at(self, last) - 1) != NO_POSITION) {
        return true;
    }
    word_range pattern = first_item(text, list, last);
    bool is_first = pattern.end > last;
    return find_near_repeat(self, list, is_first ? (word_range){0} : pattern, start);
}

bool loop_find(loop_finder *self, int32_t *start) {
    const word_cursor *text = self->text;
    int32_t last = word_cursor_count(text) - 1;
    *start = NO_POSITION;
    if (word_has(text, last, WORD_CODE)) {
        return true;
    }
    return word_has(text, last, WORD_IN_ITEM)
               ? find_in_list(self, start)
               : find_near_repeat(self, text->words.at[last].passage, (word_range){0}, start);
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
    int32_t credits = TOLERANCE;
    for (int32_t index = count - 1; index >= passage && count - index < reach; index--) {
        bool is_known = index == count - 1 ? word_cursor_is_repeat(text, 1, index)
                                           : word_cursor_is_repeat(text, 2, index + 1);
        open = is_known ? index : open;
        credits -= !is_known && !word_cursor_is_repeat(text, 1, index);
        if (credits < 0 || word_has(text, index, WORD_STARTS_ITEM)) {
            break;
        }
    }
    return open;
}
