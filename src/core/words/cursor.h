/* The words of the prompt and of the reply, in one history that is searched as that of tokens is.
 *
 *     words     Tell me more | It was dark | And then | Hm so | It was
 *               the user's     an earlier    the user's  the reply:
 *                              reply                     reasoning, answer
 *
 * Each `|` starts a passage, and no match reaches back across one. Tags, special tokens and tool
 * calls have no words, and a token is read only once it is known to hold no part of a tag.
 * Functions that return false have run out of memory, and a rewind must follow. */
#ifndef REINS_WORD_CURSOR_H
#define REINS_WORD_CURSOR_H

#include "core/reasoning/cursor.h"
#include "core/repetition/history.h"
#include "core/utf8.h"
#include "core/words/reader.h"
#include "core/words/turns.h"

enum {
    WORD_IN_EARLIER_REPLY = WORD_FIRST_FREE_TRAIT,
    WORD_IN_REASONING = WORD_FIRST_FREE_TRAIT << 1,
};

/* Its places are indexes of tokens: the prompt's, or in the reply the generation's. */
typedef struct {
    word_span read;
    reins_token token; /* that holds its first letter */
    int32_t passage;   /* the index of that passage's first word */
} text_word;

typedef struct {
    word_reader reader;
    utf8_decoder decoder;
    int32_t character; /* the token in which the decoder's bytes start */
    int32_t count;     /* of the words that have ended */
    int32_t passage;
    uint32_t traits; /* that the passage gives its words */
} word_mark;

typedef struct {
    const reasoning_cursor *source;
    ARRAY(text_word) words;
    history symbols; /* one for each word, indexed */
    int32_t prompt_words;
    ARRAY(int32_t) replies; /* the first word of each earlier reply that has any */
    ARRAY(word_mark) marks; /* [n] is where it stands after n tokens */
} word_cursor;

/* Set `source` and zero the rest. `prompt` ends where the reply starts. It is to be freed either
 * way. */
bool word_cursor_init(word_cursor *self, const token_list *prompt, const turn_list *turns);
void word_cursor_free(word_cursor *self);

/* Moves, forward or back, to where the first `length` tokens leave it. */
bool word_cursor_follow(word_cursor *self, int32_t length);

/* Only back, which can't fail. It also undoes the next function. */
void word_cursor_rewind(word_cursor *self, int32_t length);

/* Adds the words that there would be if the text ended at `cut`. */
bool word_cursor_suppose_end(word_cursor *self, token_place cut);

/* How many words had ended after `length` tokens. */
int32_t word_cursor_count_at(const word_cursor *self, int32_t length);

static inline int32_t word_cursor_count(const word_cursor *self) {
    return (int32_t)self->words.count;
}

static inline bool word_has(const word_cursor *self, int32_t index, uint32_t traits) {
    return (self->words.at[index].read.traits & traits) != 0;
}

/* Whether the system prompt, the user or a tool wrote it. */
static inline bool word_is_given(const word_cursor *self, int32_t index) {
    return index < self->prompt_words && !word_has(self, index, WORD_IN_EARLIER_REPLY);
}

/* A number of words, as it counts at this one. A character of Chinese or Japanese is half a word.
 */
static inline int32_t word_cursor_scale(const word_cursor *self, int32_t index, int32_t count) {
    return count * (word_has(self, index, WORD_UNSPACED) ? 2 : 1);
}

/* The first token to hold back so that a rewind can reach the word with this index, which may be
 * the open one. Code is not held, nor is a word that goes on without end. */
int32_t word_cursor_hold_from(const word_cursor *self, int32_t index);

/* The earlier places, from `first` on and newest first, at which the `gram` words up to `end` also
 * end. It may leave out one that has the same words within WORD_MATCH_MAX of it as a later one. */
enum { WORD_MATCH_MAX = 64 };

static inline history_search word_cursor_find(const word_cursor *self, int32_t gram, int32_t end,
                                              int32_t first) {
    return history_find(&self->symbols, gram, end, first, WORD_MATCH_MAX);
}

/* How many words up to `end` are the same as those up to `earlier`, `most` at the most. */
int32_t word_cursor_match(const word_cursor *self, int32_t earlier, int32_t end, int32_t most);

/* Whether its passage has had the `gram` words up to `end` before. */
static inline bool word_cursor_is_repeat(const word_cursor *self, int32_t gram, int32_t end) {
    history_search search = word_cursor_find(self, gram, end, self->words.at[end].passage);
    return history_next(&search) != NO_POSITION;
}

typedef struct {
    int32_t first, end;
} word_range;

/* Whether the given text has the COPY_WORDS words up to `end`, or the words in `pattern` do. */
enum { COPY_WORDS = 4 };
bool word_cursor_ends_copy(const word_cursor *self, int32_t end, word_range pattern);

/* Whether it is a fact, or a small word that holds a name together, as in "Duke of York". */
bool word_cursor_is_fixed(const word_cursor *self, int32_t index);

/* Whether another word in its place harms no name: it is not fixed, and a capital, if it has one,
 * is known not to be a name's. */
bool word_cursor_is_free(const word_cursor *self, int32_t index);

/* Whether its token would start a word if it came next, and not lengthen the open one. */
bool word_cursor_may_follow(const word_cursor *self, int32_t index);

#endif
