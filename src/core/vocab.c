#include "core/vocab.h"

#include "core/error.h"

#include <string.h>

enum { VOCAB_MAX = 1 << 22 };

bool token_list_append(token_list *self, const reins_token *tokens, size_t count) {
    if (!array_room(self, count)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        self->at[self->count++] = tokens[i];
    }
    return true;
}

/* The table slot that holds `text`, or the empty one where it would go. */
static reins_token *table_slot(const reins_vocab *vocab, slice text) {
    uint64_t hash = 0xCBF29CE484222325U; /* FNV-1a */
    for (size_t i = 0; i < text.size; i++) {
        hash = (hash ^ (uint8_t)text.bytes[i]) * 0x100000001B3U;
    }
    for (size_t at = (size_t)(hash ^ (hash >> 32));; at++) {
        reins_token *slot = &vocab->table[at & vocab->table_mask];
        if (*slot == REINS_NO_TOKEN ||
            (vocab->pieces[*slot].size == text.size &&
             memcmp(vocab->pieces[*slot].bytes, text.bytes, text.size) == 0)) {
            return slot;
        }
    }
}

static bool copy_pieces(reins_vocab *vocab, const reins_piece *pieces) {
    size_t total = 0;
    for (reins_token token = 0; token < vocab->count; token++) {
        total += pieces[token].size > sizeof vocab->pieces->few_bytes ? pieces[token].size : 0;
    }
    size_t slots = 2;
    while (slots < 2 * (size_t)vocab->count) {
        slots *= 2;
    }
    vocab->pieces =
        aligned_alloc(sizeof *vocab->pieces, (size_t)vocab->count * sizeof *vocab->pieces);
    vocab->bytes = malloc(total + 1);
    vocab->table = malloc(slots * sizeof *vocab->table);
    if (!vocab->pieces || !vocab->bytes || !vocab->table) {
        return false;
    }
    vocab->table_mask = slots - 1;
    memset(vocab->table, 0xFF, slots * sizeof *vocab->table);

    char *next = vocab->bytes;
    for (reins_token token = 0; token < vocab->count; token++) {
        reins_piece piece = pieces[token];
        vocab_piece *kept = &vocab->pieces[token];
        char *place = piece.size > sizeof kept->few_bytes ? next : kept->few_bytes;
        uint32_t implied =
            piece.flags & (REINS_PIECE_HIDDEN | REINS_PIECE_END) ? REINS_PIECE_SPECIAL : 0;
        *kept = (vocab_piece){place, piece.size, piece.flags | implied, {0}};
        if (piece.size > 0) {
            memcpy(place, piece.bytes, piece.size);
        }
        next += place == next ? piece.size : 0;
        vocab->longest = MAX(vocab->longest, piece.size);
        reins_token *slot = table_slot(vocab, vocab_text(vocab, token));
        *slot = *slot == REINS_NO_TOKEN ? token : *slot;
        if ((piece.flags & REINS_PIECE_END) && !array_push(&vocab->ends, token)) {
            return false;
        }
    }
    return true;
}

reins_vocab *reins_vocab_new(const reins_piece *pieces, int32_t count, reins_tokenizer tokenizer,
                             void *user, reins_error *error) {
    if (count < 1 || count > VOCAB_MAX) {
        (void)error_input(error, "a vocabulary has 1 to %d tokens, not %d", VOCAB_MAX, count);
        return NULL;
    }
    for (reins_token token = 0; token < count; token++) {
        if (pieces[token].flags > (REINS_PIECE_SPECIAL | REINS_PIECE_HIDDEN | REINS_PIECE_END)) {
            (void)error_input(error, "token %d has flags that this release doesn't know", token);
            return NULL;
        }
    }
    reins_vocab *vocab = malloc(sizeof *vocab);
    if (vocab) {
        *vocab = (reins_vocab){.count = count, .tokenizer = tokenizer, .user = user};
    }
    if (!vocab || !copy_pieces(vocab, pieces)) {
        reins_vocab_free(vocab);
        (void)error_memory(error);
        return NULL;
    }
    return vocab;
}

void reins_vocab_free(reins_vocab *vocab) {
    if (vocab) {
        free(vocab->pieces);
        free(vocab->bytes);
        free(vocab->table);
        array_free(&vocab->ends);
        free(vocab);
    }
}

reins_status vocab_check_token(const reins_vocab *vocab, reins_token token, reins_error *error) {
    if (token < 0 || token >= vocab->count) {
        return error_input(error, "there is no token %d: the vocabulary ends at %d", token,
                           vocab->count - 1);
    }
    return REINS_OK;
}

reins_token vocab_find(const reins_vocab *vocab, slice text) {
    return *table_slot(vocab, text);
}

static bool spells(const reins_vocab *vocab, const reins_token *tokens, int32_t count, slice text) {
    size_t at = 0;
    for (int32_t i = 0; i < count; i++) {
        if (vocab_check_token(vocab, tokens[i], NULL) != REINS_OK) {
            return false;
        }
        slice piece = vocab_text(vocab, tokens[i]);
        if (piece.size > text.size - at || memcmp(piece.bytes, text.bytes + at, piece.size) != 0) {
            return false;
        }
        at += piece.size;
    }
    return at == text.size;
}

/* `tokens` has room for one token a byte. */
static reins_status spell_shortest(const reins_vocab *vocab, slice text, token_list *tokens,
                                   reins_error *error) {
    /* For each offset, the best spelling of the rest: its first token, and its length plus 1. */
    struct {
        reins_token first;
        size_t cost;
    } *rest = calloc(text.size + 1, sizeof *rest);
    if (!rest) {
        return error_memory(error);
    }
    rest[text.size].cost = 1;
    for (size_t at = text.size; at-- > 0;) {
        for (size_t size = MIN(text.size - at, vocab->longest); size > 0; size--) {
            size_t cost = rest[at + size].cost + 1;
            if (cost > 1 && (rest[at].cost == 0 || cost < rest[at].cost)) {
                reins_token token = vocab_find(vocab, (slice){text.bytes + at, size});
                if (token != REINS_NO_TOKEN) {
                    rest[at].first = token;
                    rest[at].cost = cost;
                }
            }
        }
    }
    bool possible = rest[0].cost > 0;
    for (size_t at = 0; possible && at < text.size; at += vocab->pieces[rest[at].first].size) {
        tokens->at[tokens->count++] = rest[at].first;
    }
    free(rest);
    return possible ? REINS_OK
                    : error_input(error, "this model's tokens can't spell \"%.*s\"",
                                  EXCERPT(text.bytes, text.size));
}

reins_status vocab_spell(const reins_vocab *vocab, slice text, token_list *tokens,
                         reins_error *error) {
    if (text.size >= INT32_MAX || !array_room(tokens, text.size + 1)) {
        return error_memory(error);
    }
    if (vocab->tokenizer) {
        reins_token *room = tokens->at + tokens->count;
        int32_t capacity = (int32_t)text.size + 1;
        int32_t count = vocab->tokenizer(vocab->user, text.bytes, text.size, room, capacity);
        if (count >= 0 && count <= capacity && spells(vocab, room, count, text)) {
            tokens->count += (size_t)count;
            return REINS_OK;
        }
    }
    return spell_shortest(vocab, text, tokens, error);
}

token_place vocab_step_back(const reins_vocab *vocab, const reins_token *tokens, token_place from,
                            size_t distance) {
    while (distance > from.offset) {
        distance -= from.offset;
        from.token--;
        from.offset = vocab->pieces[tokens[from.token]].size;
    }
    from.offset -= (uint32_t)distance;
    return from;
}
