/* The answer or the reasoning as bans see it: whole characters, invalid bytes as U+FFFD, and no
 * tags or special tokens. A character belongs to the token that finishes it. */
#ifndef REINS_TRANSCRIPT_H
#define REINS_TRANSCRIPT_H

#include "core/reasoning/cursor.h"
#include "core/utf8.h"

typedef struct {
    uint32_t size;
    utf8_decoder decoder;
} transcript_mark;

typedef struct {
    const reasoning_cursor *source;
    text_kind section;
    buffer text;
    /* [n] is where it stands after n tokens. If a part of one more has been read, so is that. */
    ARRAY(transcript_mark) marks;
    token_place end;
} transcript;

bool transcript_init(transcript *self, const reasoning_cursor *source, text_kind section);
void transcript_free(transcript *self);

/* Reads the token at `end`, which is the start of one, as far as it lies before `limit`. With
 * `flush`, a character that is then unfinished is given up. */
bool transcript_push(transcript *self, token_place limit, bool flush);
void transcript_rewind(transcript *self, int32_t length);

static inline slice transcript_at(const transcript *self, size_t mark) {
    return (slice){self->text.at, self->marks.at[mark].size};
}

/* The token that finishes the character at `offset`, and the one in which it starts. At the end of
 * the text, the latter is the first token of an unfinished character, or else that of `end`. */
int32_t transcript_last_token(const transcript *self, size_t offset);
int32_t transcript_first_token(const transcript *self, size_t offset);

#endif
