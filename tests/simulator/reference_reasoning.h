/* The slow, obvious twin of the reasoning tags and the budget: spells all tokens out, and labels
 * each byte by plain search. */
#ifndef REINS_REFERENCE_REASONING_H
#define REINS_REFERENCE_REASONING_H

#include "world.h"

enum { BYTES_MAX = (TOKENS_MAX + 1) * TEXT_MAX };

/* How things stand after some number of tokens. */
typedef struct {
    int size;    /* of their bytes */
    int pending; /* bytes that may be the start of a tag */
    int spent;
    text_kind section;
    reins_token forced; /* the next one, or REINS_NO_TOKEN */
    bool was_forced, was_message;
    bool seals; /* the last was the model's own, and the budget takes over after it */
} standing;

typedef struct {
    int start, end; /* bytes */
    bool opens;
} found_tag;

typedef struct {
    const world *in;
    const reins_token *tokens;
    int length;
    char bytes[BYTES_MAX];
    uint8_t kinds[BYTES_MAX];
    standing after[TOKENS_MAX + 1];
    found_tag tags[TEXT_MAX]; /* those that the model completed with its last token */
    int tag_count;
    found_tag call; /* the calls' tag, whichever token completed it; zeroed if none has */
} spelling;

void reference_spell(const world *in, const token_list *tokens, spelling *out);

static inline bool reference_is_calling(const spelling *of, int length) {
    return of->after[length].section == IN_CALL;
}

/* The tag that comes first for a reader who starts at this token, or nothing. */
const short_text *reference_prelude(const world *in, int first);

/* The place of a byte. Past the last, it is the end of the tokens. */
token_place reference_place(const spelling *of, int byte);

/* The tokens of the first `length` that hold no undecided byte. */
static inline int reference_decided_tokens(const spelling *of, int length) {
    const standing *then = &of->after[length];
    return then->pending > 0 ? reference_place(of, then->size - then->pending).token : length;
}

static inline bool reference_is_writing(const spelling *of, text_kind section) {
    const standing *now = &of->after[of->length];
    return now->section == section && now->forced == REINS_NO_TOKEN;
}

#endif
