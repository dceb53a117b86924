/* The slow, obvious twin of the rules' cursor: builds the text anew, and searches it from its
 * start.
 *
 * Words, sentences and quotes come from the real prose reader, which has tables of its own in
 * tests/unit. Here it reads each segment in one go, so it must not matter where tokens end. */
#ifndef REINS_REFERENCE_REPLY_H
#define REINS_REFERENCE_REPLY_H

#include "core/rule/prose.h"
#include "reference_verdict.h"

enum { REPLY_MAX = VIEW_MAX + 2 * TOKENS_MAX, EVENT_KINDS_MAX = 40, MATCHES_MAX = 2048 };

typedef struct {
    const spelling *of;
    const rule_set *set;
    char text[REPLY_MAX];
    int size;

    /* For each offset, the end too. */
    token_place places[REPLY_MAX];
    int starts[REPLY_MAX]; /* of its segment */
    uint8_t sections[REPLY_MAX];

    int read; /* whole tokens */
    int size_after[TOKENS_MAX + 1];
    bool splits_character[TOKENS_MAX + 1];
    int token_ends[2 * BYTES_MAX], token_end_count; /* offsets */
    int loops[TOKENS_MAX], loop_count;              /* likewise */
} reply;

void reference_reply(const spelling *of, const record_view *record, reply *out);

static inline int reply_size_at(const reply *self, int length) {
    return length > self->read ? self->size : self->size_after[length];
}

/* Whether the byte at `offset` is the line end that closes its segment. */
static inline bool reply_closes_at(const reply *self, int offset) {
    return offset < self->size && self->starts[offset + 1] != self->starts[offset];
}

/* What is known of the text's first bytes. */
typedef struct {
    const reply *of;
    event_log logs[EVENT_KINDS_MAX];
    int open[EVENT_KINDS_MAX]; /* for a /pattern/'s kind, where its undecided match starts */
    prose_state prose;
    int size;
} reply_events;

void reference_events(const reply *of, int size, text_future future, reply_events *out);
void reply_events_free(reply_events *self);

typedef struct {
    int start, end, action, regex;
} reply_match;

typedef struct {
    reply_match at[MATCHES_MAX];
    int count;
    int open_string, open_regex; /* of the last matcher asked about */
} reply_matches;

typedef enum { NONE_ENDS, REGEXES_END, ALL_END } pattern_ending;

/* Appends one matcher's matches in the first `size` bytes. */
void reference_matches(const reply *of, int matcher, int size, pattern_ending ending,
                       reply_matches *out);

/* Runs a /pattern/ on the segment's text up to `size`. The world's match data has the result, as
 * offsets in the segment. */
int reference_regex(const reply *of, int regex, int from, int size, uint32_t mode);

#endif
