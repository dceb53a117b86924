#include "core/transcript.h"

bool transcript_init(transcript *self) {
    *self = (transcript){0};
    return array_room(&self->text, 1) && array_push(&self->marks, (transcript_mark){0});
}

void transcript_free(transcript *self) {
    array_free(&self->text);
    array_free(&self->marks);
}

static void append(buffer *text, int32_t character) {
    text->count += utf8_encode(character, text->at + text->count);
}

bool transcript_push(transcript *self, slice bytes, bool flush) {
    /* At worst every byte, and the unfinished character before them, turns into 3. */
    size_t room = 3 * bytes.size + UTF8_MAX;
    if (self->text.count + room > INT32_MAX || !array_room(&self->text, room) ||
        !array_room(&self->marks, 1)) {
        return false;
    }
    utf8_decoder decoder = array_last(&self->marks)->decoder;
    for (size_t i = 0; i < bytes.size; i++) {
        int32_t characters[2];
        int count = utf8_feed(&decoder, (uint8_t)bytes.bytes[i], characters);
        for (int c = 0; c < count; c++) {
            append(&self->text, characters[c]);
        }
    }
    if (flush && utf8_flush(&decoder)) {
        append(&self->text, UTF8_REPLACEMENT);
    }
    self->marks.at[self->marks.count++] = (transcript_mark){(uint32_t)self->text.count, decoder};
    return true;
}

void transcript_rewind(transcript *self, int32_t length) {
    self->marks.count = (size_t)length + 1;
    self->text.count = array_last(&self->marks)->size;
}

slice transcript_part(const transcript *self, int32_t index) {
    const transcript_mark *mark = &self->marks.at[index];
    return (slice){self->text.at + mark->size, mark[1].size - mark->size};
}

int32_t transcript_token_at(const transcript *self, const reins_vocab *vocab,
                            const reins_token *tokens, size_t offset) {
    /* The last mark at or before the offset. It is nearly always near the end, so gallop from
     * there. */
    int32_t token = (int32_t)self->marks.count - 1;
    while (self->marks.at[token].size > offset) {
        int32_t stride = 1;
        while (2 * stride <= token && self->marks.at[token - 2 * stride].size > offset) {
            stride *= 2;
        }
        token -= stride;
    }
    const transcript_mark *mark = &self->marks.at[token];
    size_t earlier = mark->size == offset ? mark->decoder.count : 0;
    return vocab_step_back(vocab, tokens, (token_place){token, 0}, earlier).token;
}
