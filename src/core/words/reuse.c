#include "core/words/reuse.h"

#include <math.h>

/* As in "Dr. Elena Voss:", with which clients start a reply. */
enum { SPEAKER_WORDS_MAX = 3 };

static int32_t first_reply(const reuse_search *self) {
    const word_cursor *text = self->text;
    return (int32_t)text->replies.count - MIN((int32_t)text->replies.count, self->config.replies);
}

/* The first word of a passage that is not the speaker's name. */
static int32_t opening_of(const word_cursor *text, int32_t passage) {
    int32_t end = MIN(passage + SPEAKER_WORDS_MAX, word_cursor_count(text));
    for (int32_t index = passage; index < end && text->words.at[index].passage == passage &&
                                  word_has(text, index, WORD_CAPITAL | WORD_LITERAL);
         index++) {
        if (word_has(text, index, WORD_BEFORE_COLON)) {
            return index + 1;
        }
    }
    return passage;
}

/* ---- Places in the last replies ---- */

static history_search find_places(const reuse_search *self, int32_t end) {
    return word_cursor_find(self->text, 1, end, self->text->replies.at[first_reply(self)]);
}

static int32_t next_place(const word_cursor *text, history_search *search) {
    int32_t place = history_next(search);
    while (place != NO_POSITION && !word_has(text, place, WORD_IN_EARLIER_REPLY)) {
        place = history_next(search);
    }
    return place;
}

/* How the words up to `end` stand to those up to an earlier place. */
typedef struct {
    int32_t length;  /* of the part of a run or an opening that both have; 0 if none */
    int32_t missing; /* words that would complete it */
} overlap;

typedef overlap (*overlap_kind)(const reuse_search *self, int32_t place, int32_t end);

static overlap overlap_as_run(const reuse_search *self, int32_t place, int32_t end) {
    int32_t banned = word_cursor_scale(self->text, end, self->config.words);
    int32_t length = word_cursor_match(self->text, place, end, banned);
    return (overlap){length, banned - length};
}

static overlap overlap_as_opening(const reuse_search *self, int32_t place, int32_t end) {
    const word_cursor *text = self->text;
    int32_t banned = word_cursor_scale(text, end, self->config.opening);
    int32_t length = end + 1 - opening_of(text, text->words.at[end].passage);
    bool is_shared = length > 0 && length <= banned &&
                     place + 1 - opening_of(text, text->words.at[place].passage) == length &&
                     word_cursor_match(text, place, end, length) == length;
    return is_shared ? (overlap){length, banned - length} : (overlap){0};
}

/* ---- What is spared ---- */

/* Whether the given text has the reply's `length` words up to `end`, and after those the word at
 * `then`. That may be NO_POSITION. */
static bool is_given_run(const word_cursor *text, int32_t end, int32_t length, int32_t then) {
    const text_word *words = text->words.at;
    history_search search = word_cursor_find(text, history_gram_for(length), end, 0);
    for (int32_t place; (place = history_next(&search)) != NO_POSITION;) {
        if (word_is_given(text, place) && word_cursor_match(text, place, end, length) == length &&
            (then == NO_POSITION || (words[place + 1].passage == words[place].passage &&
                                     words[place + 1].read.symbol == words[then].read.symbol))) {
            return true;
        }
    }
    return false;
}

static bool ends_its_passage(const word_cursor *text, int32_t index) {
    return text->words.at[index + 1].passage == index + 1;
}

/* By all of its uses up to this one. */
typedef struct {
    int32_t lower_case, as_name, given;
} word_uses;

static word_uses count_uses(const word_cursor *text, int32_t index) {
    word_uses uses = {0};
    history_search search = word_cursor_find(text, 1, index, 0);
    for (int32_t place = index; place != NO_POSITION; place = history_next(&search)) {
        uses.lower_case += !word_has(text, place, WORD_CAPITAL);
        uses.as_name += word_is_name(&text->words.at[place].read);
        uses.given += word_is_given(text, place);
    }
    return uses;
}

/* From the best to the worst word to change. */
typedef enum { PLAIN, IN_GIVEN_PAIR, MAY_BE_NAME, FIXED } word_rank;

/* `earlier` is the same word in the earlier reply, where what follows it is known. */
static word_rank rank_of(const word_cursor *text, int32_t index, int32_t earlier) {
    if (word_is_fact(&text->words.at[index].read) || word_cursor_is_fixed(text, earlier)) {
        return FIXED;
    }
    if (word_has(text, index, WORD_CAPITAL) && !word_has(text, index, WORD_STARTER)) {
        word_uses uses = count_uses(text, index);
        if (uses.lower_case <= uses.as_name) {
            return uses.as_name > 0 || uses.given > 0 ? FIXED : MAY_BE_NAME;
        }
    }
    /* "Red" would become another colour, where the user has said "red car". */
    bool is_paired =
        (index > text->words.at[index].passage && is_given_run(text, index, 2, NO_POSITION)) ||
        (!ends_its_passage(text, earlier) && is_given_run(text, index, 1, earlier + 1));
    return is_paired ? IN_GIVEN_PAIR : PLAIN;
}

/* The best word to change of the `length` up to `end`, and of those the first. Or NO_POSITION. */
static int32_t word_to_blame(const reuse_search *self, int32_t place, int32_t end, int32_t length) {
    const word_cursor *text = self->text;
    int32_t blamed = NO_POSITION;
    word_rank best = FIXED;
    for (int32_t index = end - length + 1; index <= end && best != PLAIN; index++) {
        word_rank rank = text->words.at[index].read.first_letter < self->earliest
                             ? FIXED
                             : rank_of(text, index, place - (end - index));
        blamed = rank < best ? index : blamed;
        best = MIN(best, rank);
    }
    return blamed;
}

/* ---- Questions ---- */

/* Every earlier use has the same words, so only the latest is looked at. */
static bool find_kind(const reuse_search *self, overlap_kind kind, int32_t end, reuse_match *out) {
    history_search search = find_places(self, end);
    for (int32_t place; (place = next_place(self->text, &search)) != NO_POSITION;) {
        overlap found = kind(self, place, end);
        if (found.length > 0 && found.missing == 0) {
            *out = (reuse_match){end - found.length + 1,
                                 word_to_blame(self, place, end, found.length)};
            return out->blamed != NO_POSITION &&
                   !is_given_run(self->text, end, found.length, NO_POSITION);
        }
    }
    return false;
}

bool reuse_find(const reuse_search *self, int32_t end, reuse_match *out) {
    return !word_has(self->text, end, WORD_IN_REASONING | WORD_CODE) &&
           (find_kind(self, overlap_as_opening, end, out) ||
            find_kind(self, overlap_as_run, end, out));
}

int32_t reuse_open_word(const reuse_search *self) {
    const word_cursor *text = self->text;
    int32_t count = word_cursor_count(text);
    int32_t longest = 0;
    if (count == array_last(&text->marks)->passage) {
        return count;
    }
    history_search search = find_places(self, count - 1);
    for (int32_t place; (place = next_place(text, &search)) != NO_POSITION;) {
        overlap opening = overlap_as_opening(self, place, count - 1);
        overlap run = overlap_as_run(self, place, count - 1);
        longest = MAX(longest, opening.missing > 0 ? opening.length : 0);
        longest = MAX(longest, run.length - (run.missing == 0));
    }
    return count - longest;
}

bool reuse_masks(const reuse_search *self, adjustment_index *index, adjustment_list *out) {
    const word_cursor *text = self->text;
    int32_t last = word_cursor_count(text) - 1;
    size_t first = out->count;
    history_search search = find_places(self, last);
    for (int32_t place; (place = next_place(text, &search)) != NO_POSITION;) {
        overlap opening = overlap_as_opening(self, place, last);
        overlap run = overlap_as_run(self, place, last);
        run = run.missing == 0 ? (overlap){run.length - 1, 1} : run;
        overlap nearest = opening.missing == 1 ? opening : run;
        int32_t next = place + 1;
        reins_token token = text->words.at[next].token;
        const word_span *wanted = &text->words.at[next].read;
        bool is_masked = nearest.missing == 1 && nearest.length > 0 &&
                         (wanted->first_letter == wanted->last_letter || !self->can_rewind) &&
                         !adjustment_find(index, out, first, token) &&
                         !ends_its_passage(text, place) && word_cursor_is_free(text, next) &&
                         word_cursor_may_follow(text, next) &&
                         !is_given_run(text, last, nearest.length, next);
        if (is_masked &&
            !adjustment_add(index, out, (adjustment){token, -INFINITY, BY_REUSE, nearest.length})) {
            return false;
        }
    }
    return true;
}
