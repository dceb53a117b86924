/* The model's tokens: what each spells, and how to spell a text. */
#ifndef REINS_VOCAB_H
#define REINS_VOCAB_H

#include "core/array.h"
#include "reins.h"

typedef ARRAY(reins_token) token_list;

bool token_list_append(token_list *self, const reins_token *tokens, size_t count);

/* Most tokens are short, and keeping their bytes here saves a cache miss for each one generated. */
typedef struct {
    _Alignas(32) const char *bytes;
    uint32_t size, flags;
    char few_bytes[16];
} vocab_piece;

struct reins_vocab {
    int32_t count;
    vocab_piece *pieces;
    char *bytes;        /* what the longer pieces point into */
    uint32_t longest;   /* bytes in the longest piece */
    token_list ends;    /* the tokens that end generation */
    reins_token *table; /* open addressing, from bytes to the first token that spells them */
    size_t table_mask;
    reins_tokenizer tokenizer;
    void *user;
};

static inline slice vocab_text(const reins_vocab *vocab, reins_token token) {
    return (slice){vocab->pieces[token].bytes, vocab->pieces[token].size};
}

static inline bool vocab_is(const reins_vocab *vocab, reins_token token, uint32_t flags) {
    return (vocab->pieces[token].flags & flags) != 0;
}

reins_status vocab_check_token(const reins_vocab *vocab, reins_token token, reins_error *error);

/* The token that spells all of `text`, or REINS_NO_TOKEN. */
reins_token vocab_find(const reins_vocab *vocab, slice text);

/* Appends tokens that spell exactly `text`. Fails with REINS_ERROR_INPUT if there are none. */
reins_status vocab_spell(const reins_vocab *vocab, slice text, token_list *tokens,
                         reins_error *error);

/* A place between two bytes of what some tokens spell. */
typedef struct {
    int32_t token;   /* index into those tokens */
    uint32_t offset; /* bytes of that token before the place */
} token_place;

static inline bool place_is_before(token_place a, token_place b) {
    return a.token < b.token || (a.token == b.token && a.offset < b.offset);
}

static inline token_place place_min(token_place a, token_place b) {
    return place_is_before(a, b) ? a : b;
}

/* The place `distance` bytes before `from`, inside the token that holds the byte after it. */
token_place vocab_step_back(const reins_vocab *vocab, const reins_token *tokens, token_place from,
                            size_t distance);

#endif
