#include "engine/llama/tokenizer.h"

#include "core/error.h"
#include "core/slice.h"

#include <utf8proc.h>

/* Some of libllama's word splitters use std::regex, which recurses once per character of a word. */
enum { WORD_BYTES_MAX = 4096, TEXT_BYTES_MAX = 1 << 30 };

/* libllama can't be interrupted, takes a hundred times a text's size in memory, and aborts if it
 * gets none. So a long text goes in parts. One ends at the first seam after PART_BYTES, which
 * leaves the tokens as they are, or at PART_BYTES_MAX if the text has no seam. */
enum { PART_BYTES = 64 << 10, PART_BYTES_MAX = 256 << 10 };

/* ---- Text that libllama can take. These return false if memory runs out. ---- */

static bool append_parsed(const text_tokenizer *self, slice text, bool finds_special,
                          token_list *tokens) {
    for (int32_t room = (int32_t)text.size + 8;;) {
        if (!array_room(tokens, (size_t)room)) {
            return false;
        }
        int32_t count = llama_tokenize(self->vocab, text.bytes, (int32_t)text.size,
                                       tokens->at + tokens->count, room, false, finds_special);
        if (count >= 0) {
            tokens->count += (size_t)count;
            return true;
        }
        if (count == INT32_MIN) {
            return false;
        }
        room = -count;
    }
}

static bool append_as_is(const text_tokenizer *self, slice text, token_list *tokens) {
    return append_parsed(self, text, true, tokens);
}

/* For text after a seam. The tokenizer also gets the `lead` bytes before it, so that it doesn't
 * take this for the start of a text, and their tokens are dropped. */
static bool append_after_seam(const text_tokenizer *self, slice text, size_t lead,
                              bool finds_special, token_list *tokens) {
    size_t first = tokens->count;
    if (!append_parsed(self, (slice){text.bytes - lead, lead}, finds_special, tokens)) {
        return false;
    }
    size_t dropped = tokens->count - first;
    tokens->count = first;
    if (!append_parsed(self, (slice){text.bytes - lead, lead + text.size}, finds_special, tokens)) {
        return false;
    }
    dropped = MIN(dropped, tokens->count - first);
    tokens->count -= dropped;
    memmove(tokens->at + first, tokens->at + first + dropped,
            (tokens->count - first) * sizeof *tokens->at);
    return true;
}

/* Whether the tokens from `first` on spell `text` and no more. */
static bool spells(const text_tokenizer *self, const token_list *tokens, size_t first, slice text) {
    for (size_t i = first; i < tokens->count; i++) {
        slice piece = pieces_text(&self->table, tokens->at[i]);
        if (piece.size > text.size || memcmp(piece.bytes, text.bytes, piece.size) != 0) {
            return false;
        }
        text = slice_from(text, piece.size);
    }
    return text.size == 0;
}

/* Drops those of the tokens from `first` on that come before the ones that spell `text`. */
static bool drop_lead(const text_tokenizer *self, token_list *tokens, size_t first, slice text) {
    size_t start = tokens->count;
    for (size_t size = 0; size < text.size && start > first;) {
        size += pieces_text(&self->table, tokens->at[--start]).size;
    }
    if (!spells(self, tokens, start, text)) {
        return false;
    }
    memmove(tokens->at + first, tokens->at + start, (tokens->count - start) * sizeof *tokens->at);
    tokens->count -= start - first;
    return true;
}

/* SentencePiece puts a space before the text. A character that joins with nothing takes that space
 * instead, and both are dropped. */
static bool append_behind_lead(const text_tokenizer *self, slice text, token_list *tokens) {
    size_t first = tokens->count;
    for (const char *lead = "\x01\n."; *lead != '\0'; lead++) {
        if (self->table.of_byte[(uint8_t)*lead] == REINS_NO_TOKEN) {
            continue;
        }
        buffer led = {0};
        bool appended = buffer_append(&led, lead, 1) &&
                        buffer_append(&led, text.bytes, text.size) &&
                        append_as_is(self, (slice){led.at, led.count}, tokens);
        array_free(&led);
        if (!appended || drop_lead(self, tokens, first, text)) {
            return appended;
        }
        tokens->count = first;
    }
    return append_as_is(self, text, tokens);
}

/* libllama also adds a space after each special token, and strips spaces beside some. So keep the
 * special tokens that it `found`, and spell the text between them apart. */
static bool append_between_specials(const text_tokenizer *self, slice text, const token_list *found,
                                    token_list *tokens) {
    const unsigned special =
        LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_USER_DEFINED | LLAMA_TOKEN_ATTR_UNKNOWN;
    for (size_t i = 0; i < found->count; i++) {
        slice piece = pieces_text(&self->table, found->at[i]);
        const char *at = llama_vocab_get_attr(self->vocab, found->at[i]) & special
                             ? memmem(text.bytes, text.size, piece.bytes, piece.size)
                             : NULL;
        if (!at) {
            continue;
        }
        slice before = {text.bytes, (size_t)(at - text.bytes)};
        if (!append_behind_lead(self, before, tokens) || !array_push(tokens, found->at[i])) {
            return false;
        }
        text = slice_from(text, before.size + piece.size);
    }
    return append_behind_lead(self, text, tokens);
}

static bool append_exactly(const text_tokenizer *self, slice text, token_list *tokens) {
    size_t first = tokens->count;
    if (!append_as_is(self, text, tokens)) {
        return false;
    }
    if (spells(self, tokens, first, text)) {
        return true;
    }
    tokens->count = first;
    token_list found = {0};
    bool appended =
        append_as_is(self, text, &found) && append_between_specials(self, text, &found, tokens);
    array_free(&found);
    return appended;
}

/* ---- Any bytes ---- */

/* SentencePiece falls back on byte tokens, and throws where the vocabulary lacks one. */
static bool can_take(const text_tokenizer *self, slice character) {
    bool has_bytes = true;
    for (size_t i = 0; i < character.size; i++) {
        has_bytes = has_bytes && self->table.of_byte[(uint8_t)character.bytes[i]] != REINS_NO_TOKEN;
    }
    if (has_bytes || llama_vocab_type(self->vocab) != LLAMA_VOCAB_TYPE_SPM) {
        return true;
    }
    for (size_t token = 0; token < self->table.pieces.count; token++) {
        slice piece = pieces_text(&self->table, (reins_token)token);
        if (piece.size == character.size && memcmp(piece.bytes, character.bytes, piece.size) == 0) {
            return true;
        }
    }
    return false;
}

/* To the splitters a word is at most a run of letters, of numbers or of anything else, and a
 * combining mark may continue any of these. */
static char word_kind(int32_t code_point, char previous) {
    char kind = utf8proc_category_string(code_point)[0];
    if (kind == 'M') {
        return previous;
    }
    return (char)(kind == 'L' || kind == 'N' ? kind : '\0');
}

/* A seam is the end of a word, in every splitter's eyes, that no token spans. Some splitters keep
 * "don't" in one piece. */
static bool is_seam(const text_tokenizer *self, const char *at, char before, char after) {
    return before != '\0' && after == '\0' && at[0] != '\'' &&
           !self->joins[(uint8_t)at[-1]][(uint8_t)at[0]];
}

/* How much of `text` libllama can take in one call. It throws on some invalid UTF-8, and a C
 * caller can't catch that. `*lead` becomes the size of the last character if a seam follows it,
 * and else 0. */
static size_t safe_prefix(const text_tokenizer *self, slice text, size_t *lead) {
    size_t size = 0;
    size_t word_start = 0;
    size_t last_start = 0;
    *lead = 0;
    for (char previous = '\0';
         size < MIN(text.size, PART_BYTES_MAX) && size - word_start < WORD_BYTES_MAX;) {
        int32_t code_point = 0;
        utf8proc_ssize_t length = utf8proc_iterate(
            (const uint8_t *)text.bytes + size, (utf8proc_ssize_t)(text.size - size), &code_point);
        if (length <= 0 || !can_take(self, (slice){text.bytes + size, (size_t)length})) {
            break;
        }
        char kind = word_kind(code_point, previous);
        if (size >= PART_BYTES && is_seam(self, text.bytes + size, previous, kind)) {
            *lead = size - last_start;
            break;
        }
        word_start = kind == previous ? word_start : size;
        previous = kind;
        last_start = size;
        size += (size_t)length;
    }
    return size;
}

static reins_status append_byte(const text_tokenizer *self, uint8_t byte, token_list *tokens,
                                reins_error *error) {
    if (self->table.of_byte[byte] == REINS_NO_TOKEN) {
        return error_input(error, "the model has no token for the byte 0x%02X in this text", byte);
    }
    return array_push(tokens, self->table.of_byte[byte]) ? REINS_OK : error_memory(error);
}

static reins_status append_text(const text_tokenizer *self, slice text, unsigned how,
                                cancel_check cancel, token_list *tokens, reins_error *error) {
    bool is_plain = how & TOKENIZE_PLAIN;
    bool as_is = how != 0;
    for (size_t lead = 0, next_lead; text.size > 0; lead = next_lead) {
        TRY(cancel_poll(cancel, error));
        slice part = {text.bytes, safe_prefix(self, text, &next_lead)};
        if (part.size == 0) {
            TRY(append_byte(self, (uint8_t)text.bytes[0], tokens, error));
        } else if (!as_is     ? !append_exactly(self, part, tokens)
                   : lead > 0 ? !append_after_seam(self, part, lead, !is_plain, tokens)
                              : !append_parsed(self, part, !is_plain, tokens)) {
            return error_memory(error);
        }
        text = slice_from(text, MAX(part.size, 1));
        as_is = is_plain || (as_is && next_lead > 0);
    }
    return REINS_OK;
}

static reins_status append_prompt(const text_tokenizer *self, slice text, unsigned how,
                                  cancel_check cancel, token_list *tokens, reins_error *error) {
    reins_token bos = llama_vocab_bos(self->vocab);
    /* An empty prompt gets BOS too, because a model needs some token to go on from. */
    if (bos != LLAMA_TOKEN_NULL && (llama_vocab_get_add_bos(self->vocab) || text.size == 0)) {
        slice spelled = pieces_text(&self->table, bos);
        bool present = spelled.size > 0 && text.size >= spelled.size &&
                       memcmp(text.bytes, spelled.bytes, spelled.size) == 0;
        text = present ? slice_from(text, spelled.size) : text;
        if (!array_push(tokens, bos)) {
            return error_memory(error);
        }
    }
    return append_text(self, text, how, cancel, tokens, error);
}

reins_status tokenizer_append(const text_tokenizer *self, slice text, unsigned how,
                              cancel_check cancel, token_list *tokens, reins_error *error) {
    if (text.size > TEXT_BYTES_MAX) {
        return error_input(error, "the text is larger than %d MiB", TEXT_BYTES_MAX >> 20);
    }
    size_t first = tokens->count;
    reins_status status = how & TOKENIZE_PROMPT
                              ? append_prompt(self, text, how, cancel, tokens, error)
                              : append_text(self, text, how, cancel, tokens, error);
    if (status != REINS_OK) {
        tokens->count = first;
    }
    return status;
}

static int32_t spell(void *user, const char *text, size_t size, reins_token *tokens,
                     int32_t capacity) {
    token_list list = {0};
    bool fits =
        tokenizer_append(user, (slice){text, size}, 0, NEVER_CANCEL, &list, NULL) == REINS_OK &&
        (int64_t)list.count <= capacity;
    for (size_t i = 0; fits && i < list.count; i++) {
        tokens[i] = list.at[i];
    }
    array_free(&list);
    return fits ? (int32_t)list.count : -1;
}

static void note_joins(text_tokenizer *self) {
    for (size_t token = 0; token < self->table.pieces.count; token++) {
        slice piece = pieces_text(&self->table, (reins_token)token);
        for (size_t i = 1; i < piece.size; i++) {
            self->joins[(uint8_t)piece.bytes[i - 1]][(uint8_t)piece.bytes[i]] = true;
        }
    }
}

reins_vocab *tokenizer_open(text_tokenizer *self, const struct llama_vocab *vocab,
                            reins_error *error) {
    self->vocab = vocab;
    if (pieces_read(&self->table, vocab, error) != REINS_OK) {
        return NULL;
    }
    note_joins(self);
    return reins_vocab_new(self->table.pieces.at, (int32_t)self->table.pieces.count, spell, self,
                           error);
}
