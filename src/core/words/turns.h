/* Finds the assistant's earlier replies in a prompt, by the headers that its template writes. */
#ifndef REINS_WORD_TURNS_H
#define REINS_WORD_TURNS_H

#include "core/reasoning/tags.h"

/* Clients and tokenizers differ over the white space in and around a header. So these texts have
 * none, and an offset here counts only the prompt's other bytes. */
typedef struct {
    buffer reply, user; /* what starts the assistant's turn, and the user's; either may be empty */
} turn_headers;

/* Compiles into a zeroed struct, which is to be freed either way. */
bool turn_headers_compile(turn_headers *self, const reins_options *options,
                          const reasoning_tags *tags);
void turn_headers_free(turn_headers *self);

static inline bool turn_counts_byte(char byte) {
    return byte != ' ' && (byte < '\t' || byte > '\r');
}

/* From `start` to `answer` are the header, the reasoning and other markup. */
typedef struct {
    size_t start, answer, end;
} reply_turn;

typedef struct {
    ARRAY(reply_turn) replies; /* those that have ended, in order */
    bool has_header;
} turn_list;

/* Fills a zeroed list. Returns false if memory runs out. */
bool turns_find(const turn_headers *headers, const reasoning_tags *tags, const reins_vocab *vocab,
                const token_list *prompt, turn_list *out);

#endif
