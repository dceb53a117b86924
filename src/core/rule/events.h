/* Where things happen in a reply's text: a log of byte offsets for each kind of event.
 *
 *     text         Go  on.  "Now,"  he  said.
 *     words          ^    ^       ^   ^      ^
 *     sentences           ^                  ^
 *     quotes                 ^    ^                a region's events open and close it in turn
 *
 * Every condition of a rule is a question to these logs, so a rule has no state of its own. */
#ifndef REINS_RULE_EVENTS_H
#define REINS_RULE_EVENTS_H

#include "core/array.h"

#include <stdint.h>

/* After these comes one kind for each pattern in a condition, whose events are its matches' ends.
 */
enum {
    EVENT_TOKEN,
    EVENT_WORD,
    EVENT_SENTENCE,
    EVENT_LINE,
    EVENT_PARAGRAPH,
    EVENT_START, /* the first character of the answer or the reasoning, white space aside */
    EVENT_QUOTE,
    EVENT_EMPHASIS,
    EVENT_CODE,
    EVENT_ANY_REGION, /* of those three */
    EVENT_LOOP,       /* where the loop guard took one back to */
    FIXED_EVENT_KINDS,
};

/* A set of kinds, in which one bit stands for all patterns. */
static inline uint32_t event_bit(int32_t kind) {
    return 1U << MIN(kind, FIXED_EVENT_KINDS);
}

typedef struct {
    uint32_t offset;
    int32_t known; /* the number of tokens that it took to tell */
} text_event;

/* By offset. */
typedef ARRAY(text_event) event_log;

/* Indexes of tokens, in order. */
typedef ARRAY(int32_t) position_list;

/* How a text goes on past what there is of it. */
typedef enum {
    TEXT_GOES_ON,   /* nobody knows, so what depends on it stays undecided */
    TEXT_AS_LIKELY, /* as it most often does */
    TEXT_ENDS,
} text_future;

/* How many events lie at `offset` or before it. Nearly always that is all of them, or none. */
static inline size_t events_up_to(const event_log *log, size_t offset) {
    enum { NEAR_END = 4 };
    size_t low = 0;
    size_t high = log->count;
    if (high == 0 || log->at[high - 1].offset <= offset || log->at[0].offset > offset) {
        return high > 0 && log->at[0].offset <= offset ? high : 0;
    }
    if (high > NEAR_END && log->at[high - NEAR_END].offset <= offset) {
        low = high - NEAR_END;
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (log->at[middle].offset <= offset) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static inline size_t events_before(const event_log *log, size_t offset) {
    return offset > 0 ? events_up_to(log, offset - 1) : 0;
}

/* The offset of the last event at `offset` or before it, or -1. */
static inline int64_t event_latest(const event_log *log, size_t offset) {
    size_t count = events_up_to(log, offset);
    return count > 0 ? (int64_t)log->at[count - 1].offset : -1;
}

static inline bool event_is_at(const event_log *log, size_t offset) {
    return event_latest(log, offset) == (int64_t)offset;
}

static inline bool region_holds(const event_log *log, size_t offset) {
    return events_up_to(log, offset) % 2 == 1;
}

static inline void events_rewind(event_log *log, int32_t known) {
    while (log->count > 0 && array_last(log)->known > known) {
        log->count--;
    }
}

#endif
