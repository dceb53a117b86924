#include "core/bans/watch.h"

bool ban_watch_init(ban_watch *self, const ban_strings *strings, const reins_vocab *vocab) {
    *self = (ban_watch){.strings = strings, .vocab = vocab, .match = NO_MATCH};
    return transcript_init(&self->seen) && array_push(&self->nodes, AUTOMATON_ROOT);
}

void ban_watch_free(ban_watch *self) {
    transcript_free(&self->seen);
    array_free(&self->nodes);
    array_free(&self->match_text);
}

static slice text_of(const ban_watch *self, int32_t length) {
    return (slice){self->seen.text.at, self->seen.marks.at[length].size};
}

static int32_t length_of(const ban_watch *self) {
    return (int32_t)self->nodes.count - 1;
}

/* Reads the next token, up to `size` bytes of it. */
static bool read_token(ban_watch *self, const token_list *tokens, size_t size, bool ending,
                       text_match *found) {
    int32_t index = length_of(self);
    bool present = (size_t)index < tokens->count;
    bool special = present && vocab_is(self->vocab, tokens->at[index], REINS_PIECE_SPECIAL);
    slice bytes = present && !special ? vocab_text(self->vocab, tokens->at[index]) : (slice){"", 0};
    bytes.size = MIN(bytes.size, size);
    if (!array_room(&self->nodes, 1) || !transcript_push(&self->seen, bytes, special || ending)) {
        return false;
    }
    uint32_t node = self->nodes.at[index];
    slice text = text_of(self, index + 1);
    *found = ban_strings_scan(self->strings, text, text_of(self, index).size, &node);
    self->nodes.at[self->nodes.count++] = node;

    text_match at_end = ending ? ban_strings_at_end(self->strings, text, node) : (text_match){0, 0};
    if (at_end.end > 0 && (found->end == 0 || at_end.start < found->start)) {
        *found = at_end;
    }
    return true;
}

static bool note_match(ban_watch *self, const token_list *tokens, text_match found) {
    self->match = NO_MATCH;
    if (found.end == 0) {
        return true;
    }
    self->match = transcript_token_at(&self->seen, self->vocab, tokens->at, found.start);
    self->match_text.count = 0;
    return buffer_append(&self->match_text, self->seen.text.at + found.start,
                         found.end - found.start);
}

bool ban_watch_push(ban_watch *self, const token_list *tokens) {
    text_match found;
    return read_token(self, tokens, SIZE_MAX, false, &found) && note_match(self, tokens, found);
}

void ban_watch_rewind(ban_watch *self, int32_t length) {
    self->nodes.count = (size_t)length + 1;
    transcript_rewind(&self->seen, length);
}

bool ban_watch_cut(ban_watch *self, const token_list *tokens, token_place cut, bool ending) {
    text_match found;
    ban_watch_rewind(self, cut.token);
    return read_token(self, tokens, cut.offset, ending, &found) && note_match(self, tokens, found);
}

bool ban_watch_uncut(ban_watch *self, const token_list *tokens) {
    ban_watch_rewind(self, length_of(self) - 1);
    text_match ignored;
    while ((size_t)length_of(self) < tokens->count) {
        if (!read_token(self, tokens, SIZE_MAX, false, &ignored)) {
            return false;
        }
    }
    return true;
}

int32_t ban_watch_open_from(const ban_watch *self, const token_list *tokens, bool with_matches) {
    slice text = text_of(self, length_of(self));
    size_t offset = with_matches
                        ? ban_strings_open_from(self->strings, text, *array_last(&self->nodes))
                        : text.size;
    return transcript_token_at(&self->seen, self->vocab, tokens->at, offset);
}

bool ban_watch_could_end(const ban_watch *self, int32_t length) {
    return ban_strings_at_end(self->strings, text_of(self, length), self->nodes.at[length]).end ==
           0;
}
