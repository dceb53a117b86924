/* The generated text as bans see it: whole characters, invalid bytes as U+FFFD, and no special
 * tokens. A character belongs to the token that finishes it. */
#ifndef REINS_TRANSCRIPT_H
#define REINS_TRANSCRIPT_H

#include "core/utf8.h"
#include "core/vocab.h"

typedef struct {
    uint32_t size;
    utf8_decoder decoder;
} transcript_mark;

typedef struct {
    buffer text;
    ARRAY(transcript_mark) marks; /* [n] is where it stands after n tokens */
} transcript;

bool transcript_init(transcript *self);
void transcript_free(transcript *self);

/* Adds one token's bytes. With `flush`, a character that is still unfinished is given up. */
bool transcript_push(transcript *self, slice bytes, bool flush);
void transcript_rewind(transcript *self, int32_t length);

/* The characters that token `index` finished. */
slice transcript_part(const transcript *self, int32_t index);

/* The token in which the character at `offset` starts. At the end of the text, that is the first
 * token of an unfinished character, or else the number of tokens. */
int32_t transcript_token_at(const transcript *self, const reins_vocab *vocab,
                            const reins_token *tokens, size_t offset);

#endif
