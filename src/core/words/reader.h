/* Cuts a text into words, and tells plain prose from what has to repeat: names, numbers, ids, code
 * and tables. The loop guard, the bans on reuse and `reins phrases` all read with it.
 *
 * A word runs to the next white space or dash, less the punctuation around it. So `don't`, `3.14`
 * and `7741-KX-90318` are one word each. In Chinese and Japanese, every character is one. */
#ifndef REINS_WORD_READER_H
#define REINS_WORD_READER_H

#include "core/array.h"

#include <stdint.h>

enum {
    WORD_CAPITAL = 1 << 0, /* it starts with one, and is not "I" */
    WORD_LITERAL = 1 << 1, /* it has a digit, a symbol or a second capital */
    WORD_CODE = 1 << 2,    /* in backticks, or on a line of code, of data or of a table */
    WORD_UNSPACED = 1 << 3,
    WORD_STARTS_SENTENCE = 1 << 4,
    WORD_STARTS_ITEM = 1 << 5, /* a list's bullet or number, which is no word, comes before it */
    WORD_IN_ITEM = 1 << 6,
    WORD_ENDS_LINE = 1 << 7,
    WORD_BEFORE_COLON = 1 << 8,
    WORD_STARTER = 1 << 9,           /* as "She" and "You'll", at a sentence's start */
    WORD_SHORT = 1 << 10,            /* as "of", "the" and "van" */
    WORD_FIRST_FREE_TRAIT = 1 << 11, /* this bit and those above it are the caller's */
};

/* Places are whatever numbers the caller gave with the characters. */
typedef struct {
    int32_t symbol; /* a hash that ignores letter case; never negative */
    int32_t start;  /* with its opening punctuation */
    int32_t first_letter, last_letter;
    uint32_t traits;
} word_span;

/* All of the reader's state, so a copy is enough to go back. Zeroed, it is at a text's start. */
typedef struct {
    word_span open;
    uint64_t hash;     /* of the open word, with the punctuation after its last letter */
    int32_t previous;  /* character */
    uint8_t size;      /* characters since the last white space, up to UINT8_MAX */
    uint8_t letters;   /* likewise */
    uint8_t backticks; /* that opened the code; three or more are a fence */
    uint8_t backtick_run;
    uint8_t indent;
    char stem[10]; /* the open word's first letters, up to an apostrophe */
    uint8_t stem_size;
    bool has_symbol;    /* after the open word's last letter */
    bool has_non_digit; /* among its letters */
    bool has_vowel;     /* likewise; any letter past ASCII counts */
    bool in_sentence;   /* a word has come since the last one ended */
    bool in_line;       /* more than white space has come on this line */
    bool is_first;      /* no white space has come after that */
    bool is_code_line, is_item, starts_item;
} word_reader;

/* Takes one character. Returns whether it ended a word, which is then in `*out`. */
bool word_reader_feed(word_reader *self, int32_t character, int32_t place, word_span *out);

/* Ends the open word, as the end of the text would. */
static inline bool word_reader_end(word_reader *self, word_span *out) {
    return word_reader_feed(self, '\n', 0, out);
}

static inline bool word_reader_in_code(const word_reader *self) {
    return self->backticks > 0 || self->is_code_line;
}

/* A capital shows a name only inside a sentence. */
static inline bool word_is_name(const word_span *self) {
    return (self->traits & (WORD_CAPITAL | WORD_STARTS_SENTENCE)) == WORD_CAPITAL;
}

/* Whether it is a name, or anything else that has only one right spelling. */
static inline bool word_is_fact(const word_span *self) {
    return word_is_name(self) || (self->traits & (WORD_LITERAL | WORD_CODE));
}

#endif
