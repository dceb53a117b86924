#include "core/words/cursor.h"

/* Between two parts of a name there are at most this many short words. */
enum { JOINING_WORDS_MAX = 2 };

enum { HELD_CHARACTERS_MAX = 32, HELD_TOKENS_MAX = 64 };

/* While one token is read. */
typedef struct {
    word_cursor *cursor;
    word_mark mark;
    const reins_token *tokens;
    int32_t index;
} token_reader;

static bool add_word(token_reader *self, word_span ended) {
    ended.traits |= self->mark.traits;
    text_word added = {ended, self->tokens[ended.first_letter], self->mark.passage};
    self->mark.count++;
    return array_push(&self->cursor->words, added) &&
           history_push(&self->cursor->symbols, ended.symbol);
}

static bool read_byte(token_reader *self, char byte) {
    word_mark *mark = &self->mark;
    int32_t places[2] = {mark->decoder.count > 0 ? mark->character : self->index, self->index};
    int32_t characters[2];
    int count = utf8_feed(&mark->decoder, (uint8_t)byte, characters);
    mark->character = mark->decoder.count == 1 ? self->index : mark->character;
    for (int i = 0; i < MIN(count, 2); i++) {
        word_span ended;
        if (word_reader_feed(&mark->reader, characters[i], places[i], &ended) &&
            !add_word(self, ended)) {
            return false;
        }
    }
    return true;
}

static bool end_line(token_reader *self) {
    word_span ended;
    self->mark.decoder = (utf8_decoder){0};
    return !word_reader_end(&self->mark.reader, &ended) || add_word(self, ended);
}

static bool start_passage(token_reader *self, uint32_t traits) {
    if (!end_line(self)) {
        return false;
    }
    int32_t count = self->mark.count;
    self->mark = (word_mark){.count = count, .passage = count, .traits = traits};
    return true;
}

static bool index_symbols(word_cursor *self) {
    return history_index(&self->symbols, 1) && history_index(&self->symbols, 2) &&
           history_index(&self->symbols, 4);
}

/* ---- The prompt ---- */

typedef struct {
    const reply_turn *turn, *turns_end; /* the first that has not ended */
    size_t offset;
} turn_walk;

static bool read_prompt_byte(token_reader *self, turn_walk *walk, char byte, bool is_special) {
    bool counts = turn_counts_byte(byte);
    bool fits = true;
    if (counts && walk->turn < walk->turns_end && walk->offset == walk->turn->end) {
        fits = start_passage(self, 0);
        walk->turn++;
    }
    bool in_turn = walk->turn < walk->turns_end && walk->offset + counts > walk->turn->start;
    if (counts && in_turn && walk->offset == walk->turn->answer) {
        fits = fits && start_passage(self, WORD_IN_EARLIER_REPLY);
    }
    walk->offset += counts;
    bool is_markup = is_special || (in_turn && walk->offset <= walk->turn->answer);
    return fits && (is_markup ? end_line(self) : read_byte(self, byte));
}

static bool list_replies(word_cursor *self) {
    for (int32_t i = 0; i < self->prompt_words; i++) {
        if (self->words.at[i].passage == i && word_has(self, i, WORD_IN_EARLIER_REPLY) &&
            !array_push(&self->replies, i)) {
            return false;
        }
    }
    return true;
}

bool word_cursor_init(word_cursor *self, const token_list *prompt, const turn_list *turns) {
    const reins_vocab *vocab = self->source->vocab;
    token_reader reader = {.cursor = self, .tokens = prompt->at};
    const reply_turn *first = turns->replies.at;
    turn_walk walk = {first, first ? first + turns->replies.count : NULL, 0};
    for (; (size_t)reader.index < prompt->count; reader.index++) {
        slice piece = vocab_text(vocab, prompt->at[reader.index]);
        bool is_special = vocab_is(vocab, prompt->at[reader.index], REINS_PIECE_SPECIAL);
        for (size_t i = 0; i < piece.size; i++) {
            if (!read_prompt_byte(&reader, &walk, piece.bytes[i], is_special)) {
                return false;
            }
        }
    }
    bool in_reasoning = reasoning_at(self->source, 0).section == IN_REASONING;
    if (!start_passage(&reader, in_reasoning ? WORD_IN_REASONING : 0)) {
        return false;
    }
    self->prompt_words = reader.mark.count;
    return array_push(&self->marks, reader.mark) && list_replies(self) && index_symbols(self);
}

void word_cursor_free(word_cursor *self) {
    array_free(&self->words);
    history_free(&self->symbols);
    array_free(&self->replies);
    array_free(&self->marks);
}

/* ---- The reply ---- */

static bool read_run(token_reader *self, text_run run) {
    if (run.special || (run.kind != IN_ANSWER && run.kind != IN_REASONING)) {
        return end_line(self);
    }
    uint32_t traits = run.kind == IN_REASONING ? WORD_IN_REASONING : 0;
    bool fits = run.bytes.size == 0 || traits == self->mark.traits || start_passage(self, traits);
    for (size_t i = 0; fits && i < run.bytes.size; i++) {
        fits = read_byte(self, run.bytes.bytes[i]);
    }
    return fits;
}

/* Reads the token after the last mark, as far as it lies before `limit`. */
static bool read_token(word_cursor *self, token_place limit, token_reader *reader) {
    const reasoning_cursor *source = self->source;
    *reader = (token_reader){self, *array_last(&self->marks), source->tokens->at,
                             (int32_t)self->marks.count - 1};
    token_place at = {reader->index, 0};
    bool fits = true;
    for (text_run run; fits && reader->index >= source->reply_start &&
                       reasoning_next_run(source, &at, limit, &run);) {
        fits = read_run(reader, run);
    }
    return fits;
}

static void go_back(word_cursor *self, int32_t tokens) {
    self->marks.count = MIN(self->marks.count, (size_t)tokens + 1);
    self->words.count = (size_t)array_last(&self->marks)->count;
    history_rewind(&self->symbols, word_cursor_count(self));
}

static bool move_to(word_cursor *self, int32_t tokens) {
    go_back(self, tokens);
    while (self->marks.count <= (size_t)tokens) {
        token_reader reader;
        if (!read_token(self, (token_place){(int32_t)self->marks.count, 0}, &reader) ||
            !array_push(&self->marks, reader.mark)) {
            return false;
        }
    }
    return true;
}

bool word_cursor_follow(word_cursor *self, int32_t length) {
    return move_to(self, reasoning_decided(self->source, length).token) && index_symbols(self);
}

void word_cursor_rewind(word_cursor *self, int32_t length) {
    go_back(self, reasoning_decided(self->source, length).token);
}

bool word_cursor_suppose_end(word_cursor *self, token_place cut) {
    token_reader reader;
    return move_to(self, cut.token) && read_token(self, cut, &reader) && end_line(&reader) &&
           index_symbols(self);
}

/* ---- Questions ---- */

int32_t word_cursor_count_at(const word_cursor *self, int32_t length) {
    size_t read = (size_t)reasoning_decided(self->source, length).token;
    return self->marks.at[MIN(read, self->marks.count - 1)].count;
}

int32_t word_cursor_hold_from(const word_cursor *self, int32_t index) {
    const word_mark *mark = array_last(&self->marks);
    int32_t read = (int32_t)self->marks.count - 1;
    if (word_reader_in_code(&mark->reader) || mark->reader.size > HELD_CHARACTERS_MAX) {
        return read;
    }
    int32_t first = index < word_cursor_count(self) ? self->words.at[index].read.start
                    : mark->reader.size > 0         ? mark->reader.open.start
                    : mark->decoder.count > 0       ? mark->character
                                                    : read;
    return MAX(first, read - HELD_TOKENS_MAX);
}

int32_t word_cursor_match(const word_cursor *self, int32_t earlier, int32_t end, int32_t most) {
    const reins_token *symbols = self->symbols.tokens.at;
    most = MIN(most, earlier - self->words.at[earlier].passage + 1);
    most = MIN(most, end - self->words.at[end].passage + 1);
    int32_t length = 0;
    while (length < most && symbols[earlier - length] == symbols[end - length]) {
        length++;
    }
    return length;
}

bool word_cursor_ends_copy(const word_cursor *self, int32_t end, word_range pattern) {
    if (end - self->words.at[end].passage + 1 < COPY_WORDS) {
        return false;
    }
    history_search search = word_cursor_find(self, COPY_WORDS, end, 0);
    for (int32_t place; (place = history_next(&search)) != NO_POSITION;) {
        if (word_is_given(self, place) || (place >= pattern.first && place < pattern.end)) {
            return true;
        }
    }
    return false;
}

static bool may_join_a_name(const word_cursor *self, int32_t index) {
    return word_has(self, index, WORD_SHORT) &&
           !word_has(self, index, WORD_CAPITAL | WORD_STARTS_SENTENCE);
}

/* Whether its passage has had it in lower case, after the same word. A model that is steered off a
 * text may write it Again Like This, and those are no names. */
static bool is_recased(const word_cursor *self, int32_t index) {
    int32_t passage = self->words.at[index].passage;
    if (index == passage || word_has(self, index, WORD_LITERAL | WORD_CODE)) {
        return false;
    }
    history_search search = word_cursor_find(self, 2, index, passage);
    int32_t place = history_next(&search);
    while (place != NO_POSITION && word_has(self, place, WORD_CAPITAL)) {
        place = history_next(&search);
    }
    return place != NO_POSITION;
}

bool word_cursor_is_fixed(const word_cursor *self, int32_t index) {
    if (word_is_fact(&self->words.at[index].read)) {
        return !is_recased(self, index);
    }
    /* A passage starts with a sentence, so neither walk leaves it. */
    int32_t first = index;
    int32_t end = index;
    while (end < word_cursor_count(self) && end - index <= JOINING_WORDS_MAX &&
           may_join_a_name(self, end)) {
        end++;
    }
    while (end > index && end - first <= JOINING_WORDS_MAX && may_join_a_name(self, first - 1)) {
        first--;
    }
    return end > index && end - first <= JOINING_WORDS_MAX && end < word_cursor_count(self) &&
           word_has(self, first - 1, WORD_CAPITAL) && !word_has(self, first - 1, WORD_STARTER) &&
           word_is_name(&self->words.at[end].read);
}

bool word_cursor_is_free(const word_cursor *self, int32_t index) {
    return (!word_has(self, index, WORD_CAPITAL) || word_has(self, index, WORD_STARTER) ||
            is_recased(self, index)) &&
           !word_cursor_is_fixed(self, index);
}

bool word_cursor_may_follow(const word_cursor *self, int32_t index) {
    const word_mark *mark = array_last(&self->marks);
    slice piece = vocab_text(self->source->vocab, self->words.at[index].token);
    return mark->decoder.count == 0 &&
           (mark->reader.letters == 0 || !turn_counts_byte(piece.bytes[0]) ||
            word_has(self, index, WORD_UNSPACED));
}
