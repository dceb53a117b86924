#include "engine/llama/pieces.h"

#include "core/error.h"
#include "core/slice.h"

#include <string.h>

static bool append_piece(const struct llama_vocab *vocab, llama_token token, buffer *bytes) {
    /* libllama spells an unused token as nothing, which would make it invisible in a trace. */
    if (llama_vocab_get_attr(vocab, token) & LLAMA_TOKEN_ATTR_UNUSED) {
        const char *name = llama_vocab_get_text(vocab, token);
        return buffer_append(bytes, name, strlen(name));
    }
    for (int32_t room = 64;;) {
        if (!array_room(bytes, (size_t)room)) {
            return false;
        }
        int32_t size = llama_token_to_piece(vocab, token, bytes->at + bytes->count, room, 0, true);
        if (size >= 0) {
            bytes->count += (size_t)size;
            return true;
        }
        room = -size;
    }
}

static bool looks_like_markup(slice text) {
    return slice_is_between(text, "<", ">") || slice_is_between(text, "[", "]");
}

static uint32_t flags_of(const struct llama_vocab *vocab, llama_token token, slice text) {
    enum llama_token_attr kind = llama_vocab_get_attr(vocab, token);
    if (llama_vocab_is_eog(vocab, token)) {
        return REINS_PIECE_SPECIAL | REINS_PIECE_HIDDEN | REINS_PIECE_END;
    }
    if (kind & (LLAMA_TOKEN_ATTR_CONTROL | LLAMA_TOKEN_ATTR_UNKNOWN | LLAMA_TOKEN_ATTR_UNUSED)) {
        return REINS_PIECE_SPECIAL | REINS_PIECE_HIDDEN;
    }
    /* Some models define runs of spaces or newlines this way, and bans must see those. */
    if ((kind & LLAMA_TOKEN_ATTR_USER_DEFINED) && looks_like_markup(text)) {
        return REINS_PIECE_SPECIAL;
    }
    return 0;
}

/* Runs once the bytes have stopped moving. */
static void describe_pieces(piece_table *self, const struct llama_vocab *vocab) {
    for (size_t byte = 0; byte < COUNT_OF(self->of_byte); byte++) {
        self->of_byte[byte] = REINS_NO_TOKEN;
    }
    const char *bytes = self->bytes.at;
    for (llama_token token = 0; (size_t)token < self->pieces.count; token++) {
        reins_piece *piece = &self->pieces.at[token];
        piece->bytes = bytes;
        piece->flags = flags_of(vocab, token, pieces_text(self, token));
        if (piece->size == 1 && piece->flags == 0) {
            self->of_byte[(uint8_t)bytes[0]] = token;
        }
        bytes += piece->size;
    }
}

reins_status pieces_read(piece_table *self, const struct llama_vocab *vocab, reins_error *error) {
    for (llama_token token = 0; token < llama_vocab_n_tokens(vocab); token++) {
        size_t start = self->bytes.count;
        if (!append_piece(vocab, token, &self->bytes) ||
            !array_push(&self->pieces,
                        (reins_piece){.size = (uint32_t)(self->bytes.count - start)})) {
            return error_memory(error);
        }
    }
    describe_pieces(self, vocab);
    return REINS_OK;
}

void pieces_free(piece_table *self) {
    array_free(&self->pieces);
    array_free(&self->bytes);
}
