#include "core/words/reader.h"

#include "core/random.h"
#include "core/rule/characters.h"
#include "core/rule/sentence_marks.h"

#include <utf8proc.h>

enum {
    FENCE_MIN = 3,
    CODE_INDENT = 2,
    ITEM_DIGITS_MAX = 4,
    SHORT_LETTERS_MAX = 3,
};

static uint8_t count_up(uint8_t count) {
    return (uint8_t)(count + (count < UINT8_MAX));
}

static bool is_apostrophe(int32_t character) {
    return character == '\'' || character == L'’';
}

/* Whether what has come since the last white space is a bullet, or a number such as "12." */
static bool is_list_marker(const word_reader *self) {
    if (!self->is_first || word_reader_in_code(self)) {
        return false;
    }
    return self->letters == 0
               ? self->size == 1 && is_one_of(self->previous, L"-*+•–")
               : !self->has_non_digit && self->letters <= ITEM_DIGITS_MAX &&
                     self->size == self->letters + 1 && is_one_of(self->previous, L".)");
}

/* `ending` is the character that comes after it and its punctuation. */
static bool end_word(word_reader *self, int32_t ending, word_span *out) {
    bool is_marker = ending == ' ' && is_list_marker(self);
    bool has_word = self->letters > 0 && !is_marker;
    *out = self->open;
    out->traits |= ending == '\n' || ending == '\r' ? WORD_ENDS_LINE : 0;
    out->traits |= self->letters <= SHORT_LETTERS_MAX ? WORD_SHORT : 0;
    if (has_word && (out->traits & WORD_STARTS_SENTENCE) &&
        is_sentence_starter((slice){self->stem, self->stem_size})) {
        out->traits |= WORD_STARTER;
    }
    self->is_item |= is_marker;
    self->starts_item = is_marker || (self->starts_item && !has_word);
    self->in_sentence &= !is_marker;
    self->is_first &= self->size == 0;
    self->size = self->letters = 0;
    return has_word;
}

static void read_space(word_reader *self, int32_t character) {
    if (character == '\n') {
        *self = (word_reader){.backticks = self->backticks >= FENCE_MIN ? self->backticks : 0};
        return;
    }
    self->indent = self->in_line ? self->indent : count_up(self->indent);
    self->is_code_line |= character == '\t' || self->indent >= CODE_INDENT;
}

static void start_word(word_reader *self, int32_t character, int32_t place) {
    word_span *open = &self->open;
    open->first_letter = place;
    open->traits = (is_upper(character) ? WORD_CAPITAL : 0) |
                   (is_unspaced_letter(character) ? WORD_UNSPACED : 0) |
                   (word_reader_in_code(self) ? WORD_CODE : 0) |
                   (self->in_sentence ? 0 : WORD_STARTS_SENTENCE) |
                   (self->starts_item ? WORD_STARTS_ITEM : 0) | (self->is_item ? WORD_IN_ITEM : 0);
    self->hash = 0;
    self->stem_size = 0;
    self->has_symbol = self->has_non_digit = self->has_vowel = false;
}

static void read_letter(word_reader *self, int32_t character, int32_t place) {
    word_span *open = &self->open;
    if (self->letters == 0) {
        start_word(self, character, place);
    }
    bool is_second_capital = self->letters > 0 && is_upper(character) &&
                             is_spaced_letter(self->previous); /* unlike O'Neill's */
    open->traits |= is_digit(character) || self->has_symbol || is_second_capital ? WORD_LITERAL : 0;
    open->traits &= ~(uint32_t)WORD_BEFORE_COLON;
    if (self->letters == 0 && character == 'I') {
        open->traits &= ~(uint32_t)WORD_CAPITAL;
    } else if (self->letters == 1 && self->previous == 'I') {
        open->traits |= WORD_CAPITAL;
    }
    int32_t lower = character >= 0x80     ? utf8proc_tolower(character)
                    : is_upper(character) ? character - 'A' + 'a'
                                          : character;
    if (self->stem_size == self->letters && self->stem_size < sizeof self->stem &&
        (self->letters == 0 || !is_apostrophe(self->previous))) {
        self->stem[self->stem_size++] = (char)MIN(character, 0x7F);
    }
    self->hash = random_extend(self->hash, lower);
    open->symbol = (int32_t)(self->hash >> 33);
    open->last_letter = place;
    self->has_non_digit |= !is_digit(character);
    self->has_vowel |= lower >= 0x80 || is_one_of(lower, L"aeiouy");
    self->letters = count_up(self->letters);
    self->in_sentence = true;
}

/* JSON, markup and tables give themselves away by how a line starts. */
static bool shows_code(const word_reader *self, int32_t mark) {
    bool starts_line = self->is_first && self->size == 0;
    return mark == '|' || (starts_line && is_one_of(mark, L"{}<")) ||
           (self->is_first && self->size == 1 && self->previous == '[' &&
            is_one_of(mark, L"{[\"")) ||
           (mark == ':' && self->previous == '"');
}

/* Speech and emphasis start with a capital too, so their marks count as a sentence's end. The dot
 * of an initial doesn't, nor that of a title such as "Mrs", which is known by having no vowel. */
static bool ends_sentence(const word_reader *self, int32_t mark) {
    if (mark == '.') {
        bool is_title = self->letters > 0 && (self->open.traits & WORD_CAPITAL) &&
                        (self->letters == 1 || !self->has_vowel);
        return !is_title || self->previous == '.';
    }
    return is_one_of(mark, L"!?:…。！？\"“”«»「」*");
}

static void read_mark(word_reader *self, int32_t mark) {
    self->is_code_line |= shows_code(self, mark);
    self->in_sentence &= !ends_sentence(self, mark);
    self->has_symbol |= mark != '-' && !is_apostrophe(mark);
    self->open.traits |= mark == ':' ? WORD_BEFORE_COLON : 0;
    self->hash = random_extend(self->hash, is_apostrophe(mark) ? '\'' : mark);
}

static void follow_backticks(word_reader *self, int32_t character) {
    uint8_t run = self->backtick_run;
    self->backtick_run = character == '`' ? count_up(run) : 0;
    if (character != '`' && run > 0) {
        self->backticks = self->backticks == 0 ? run : run >= self->backticks ? 0 : self->backticks;
    }
}

bool word_reader_feed(word_reader *self, int32_t character, int32_t place, word_span *out) {
    follow_backticks(self, character);
    if (is_space(character)) {
        bool has_word = end_word(self, character, out);
        read_space(self, character);
        return has_word;
    }
    bool is_unspaced = is_unspaced_letter(character);
    bool is_letter = is_unspaced || is_spaced_letter(character);
    bool is_dash = character == L'—' || character == L'…';
    bool parts = is_unspaced || is_dash || (is_letter && (self->open.traits & WORD_UNSPACED));
    bool has_word = parts && self->letters > 0 && end_word(self, character, out);
    self->is_first |= !self->in_line;
    self->in_line = true;
    self->open.start = self->size == 0 ? place : self->open.start;
    if (is_letter) {
        read_letter(self, character, place);
    } else {
        read_mark(self, character);
    }
    self->size = count_up(self->size);
    self->previous = character;
    return has_word;
}
