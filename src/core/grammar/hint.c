#include "core/grammar/hint.h"

#include "core/slice.h"

enum {
    BYTES = 256,
    FREE_TEXT_BYTES = 64, /* where more than this many may come, nothing is guessed */
    KEYS_TRIED_MAX = 8,
    KEYS_MAX = 500, /* each byte costs the matcher time for every key, and it can't yield */
};

typedef struct {
    grammar_hint *hint;
    grammar_cursor *cursor;
    int32_t fed; /* the matcher's tokens before the hint */

    /* Of the next byte. */
    bool allows[BYTES];
    int count;
    bool may_end;
} walk;

/* Asks the matcher what may come next. */
static bool look(walk *self) {
    const reins_vocab *vocab = self->cursor->source->vocab;
    reins_token asked[BYTES + 1];
    int32_t count = 0;
    for (int byte = 0; byte < BYTES; byte++) {
        asked[count] = self->hint->byte_tokens.at[byte];
        count += asked[count] != REINS_NO_TOKEN;
    }
    if (vocab->ends.count > 0) {
        asked[count++] = vocab->ends.at[0];
    }
    if (!grammar_cursor_filter(self->cursor, asked, &count)) {
        return false;
    }
    self->may_end = count > 0 && vocab_is(vocab, asked[count - 1], REINS_PIECE_END);
    self->count = count - self->may_end;
    memset(self->allows, 0, sizeof self->allows);
    for (int i = 0; i < self->count; i++) {
        self->allows[(uint8_t)vocab_text(vocab, asked[i]).bytes[0]] = true;
    }
    return true;
}

/* Adds a byte to the hint and to the matcher, if it may come, and looks again. */
static bool take(walk *self, char byte, hint_ground ground) {
    grammar_hint *hint = self->hint;
    grammar_matcher *matcher = self->cursor->matcher;
    if (hint->size == HINT_BYTES_MAX || !self->allows[(uint8_t)byte] ||
        matcher->push(matcher, hint->byte_tokens.at[(uint8_t)byte], NULL) != REINS_OK) {
        return false;
    }
    hint->grounds[hint->size] = (uint8_t)ground;
    hint->bytes[hint->size++] = byte;
    return look(self);
}

static void take_back_to(walk *self, int32_t size) {
    self->hint->size = size;
    self->cursor->matcher->rewind(self->cursor->matcher, self->fed + size);
}

/* Only its first byte counts as a guess: the rest of a key mostly follows from that. */
static bool take_key(walk *self, slice key) {
    int32_t size = self->hint->size;
    bool fits = true;
    for (size_t i = 0; fits && i <= key.size; i++) {
        fits =
            take(self, (char)(i < key.size ? key.bytes[i] : '"'), i == 0 ? HINT_KEY : HINT_FORCED);
    }
    if (!fits) {
        take_back_to(self, size);
        self->count = look(self) ? self->count : 0;
    }
    return fits;
}

/* The first key after the last one, in the schema's order, that the grammar takes here. */
static bool guess_key(walk *self) {
    const string_list *keys = self->cursor->rules->keys;
    size_t count = keys ? string_list_count(keys) : 0;
    slice last = layout_last_key(&self->hint->layout);
    size_t first = 0;
    for (size_t i = 0; first == 0 && i < count; i++) {
        slice key = string_list_get(keys, i);
        first = key.size == last.size && memcmp(key.bytes, last.bytes, key.size) == 0 ? i + 1 : 0;
    }
    for (size_t i = 0, tried = 0; i < count && tried < KEYS_TRIED_MAX && self->count > 0; i++) {
        slice key = string_list_get(keys, (first + i) % count);
        if (self->allows[(uint8_t)key.bytes[0]]) {
            tried++;
            if (take_key(self, key)) {
                return true;
            }
        }
    }
    return false;
}

/* How many bytes may come, other than escapes and white space that are there to choose. `*only`
 * becomes that byte if it is one, and else 0. */
static int count_plain(const walk *self, char *only) {
    int count = 0;
    for (int byte = 1; byte < BYTES; byte++) {
        bool is_detour = byte == '\\' || (!self->hint->layout.in_string && strchr(" \t\r\n", byte));
        if (self->allows[byte] && (self->count == 1 || !is_detour)) {
            count++;
            *only = (char)byte;
        }
    }
    *only = (char)(count == 1 ? *only : '\0');
    return count;
}

/* Returns whether the hint has grown. */
static bool extend(walk *self) {
    const json_layout *layout = &self->hint->layout;
    char next = '\0';
    int count = count_plain(self, &next);
    if (self->count == 1) {
        return take(self, next, HINT_FORCED);
    }
    if (layout->in_string) {
        return count == 1 ? take(self, next, HINT_FORCED)
                          : layout_starts_key(layout) && guess_key(self);
    }
    /* Models mostly write all of an object's keys, the optional ones too. */
    bool may_go_on = count == 2 && self->allows['}'] && (self->allows[','] || self->allows['"']);
    next = (char)(!may_go_on ? next : self->allows[','] ? ',' : '"');
    char blank = layout_blank_before(layout, next);
    if (self->allows[(uint8_t)blank] && blank != '\0' && (next != '\0' || layout->depth > 0)) {
        return take(self, blank, HINT_HABIT);
    }
    return next != '\0' && take(self, next, may_go_on ? HINT_HABIT : HINT_FORCED);
}

static bool list_byte_tokens(grammar_hint *self, const reins_vocab *vocab) {
    if (!array_reserve(&self->byte_tokens, BYTES)) {
        return false;
    }
    while (self->byte_tokens.count < BYTES) {
        reins_token token = vocab_find(vocab, (slice){&(char){(char)self->byte_tokens.count}, 1});
        bool is_plain = token != REINS_NO_TOKEN && !vocab_is(vocab, token, ~0U);
        self->byte_tokens.at[self->byte_tokens.count++] = is_plain ? token : REINS_NO_TOKEN;
    }
    return true;
}

/* Reads the text that the grammar has taken so far. */
static bool read_layout(json_layout *layout, const grammar_cursor *cursor) {
    size_t length = cursor->marks.count - 1;
    size_t first = length;
    while (first > 0 && cursor->marks.at[first].fed > 0) {
        first--;
    }
    layout_reset(layout);
    bool fits = true;
    for (size_t at = first; fits && at < length; at++) {
        fits = layout_append(layout,
                             vocab_text(cursor->source->vocab, cursor->source->tokens->at[at]));
    }
    return fits;
}

static bool is_narrow(const walk *self) {
    return !self->may_end && self->count > 0 && self->count <= FREE_TEXT_BYTES;
}

void grammar_hint_find(grammar_hint *self, grammar_cursor *cursor) {
    const grammar_mark *now = array_last(&cursor->marks);
    walk way = {self, cursor, .fed = now->fed};
    self->size = 0;
    if (cursor->rules->keys && string_list_count(cursor->rules->keys) > KEYS_MAX) {
        return;
    }
    /* Before the answer has begun, the model may want to reason. */
    if (now->strayed || now->opening != ANSWER_BEGUN ||
        !list_byte_tokens(self, cursor->source->vocab) || !look(&way) || !is_narrow(&way) ||
        !read_layout(&self->layout, cursor)) {
        return;
    }
    for (int32_t read = 0;
         is_narrow(&way) && extend(&way) &&
         layout_append(&self->layout, (slice){self->bytes + read, (size_t)(self->size - read)});) {
        read = self->size;
    }
    self->is_open = !way.may_end;
    /* Most vocabularies join a space to the word after it, as in " true", but not to a digit. */
    self->size -= self->size > 0 && self->bytes[self->size - 1] == ' ' && way.allows['t'];
    cursor->matcher->rewind(cursor->matcher, way.fed);
}

void grammar_hint_free(grammar_hint *self) {
    array_free(&self->layout.text);
    array_free(&self->byte_tokens);
}
