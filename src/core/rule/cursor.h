/* The reply as rules read it: its text, the events in it, and the matches of their patterns.
 *
 * The text has whole characters, and no tags, special tokens or tool calls. Each stretch of answer
 * or reasoning is a segment, and a line end that no token wrote closes it:
 *
 *     tokens     | <think> | Hm. | </think> | Yes | . |
 *     text         ¶         Hm.   ¶          Yes   .
 *     segments     ^ answer  ^ reasoning      ^ answer
 *
 * Bytes that may yet turn out to be a tag are not read. All that is logged says after how many
 * tokens it was known, so a rewind pops what is younger. Functions that return false have run out
 * of memory, filled `fault`, or yielded. */
#ifndef REINS_RULE_CURSOR_H
#define REINS_RULE_CURSOR_H

#include "core/bans/pattern_watch.h"
#include "core/reasoning/cursor.h"
#include "core/rule/prose.h"
#include "core/rule/rule_set.h"
#include "core/utf8.h"

/* The section of what follows a token that ends generation. */
enum { AFTER_THE_END = IN_TAG };

typedef struct {
    uint32_t start;
    int32_t known;
    uint8_t section;
} text_segment;

/* Of a ban or a replacement, whether or not its rule holds there. For `replace end` it is empty,
 * and lies where its segment is closed. */
typedef struct {
    uint32_t start, end;
    int32_t action, regex; /* the latter may be NO_PATTERN */
    int32_t known;
} action_match;

typedef ARRAY(action_match) action_match_list;

typedef struct {
    uint32_t size; /* of the text */
    prose_state prose;
    utf8_decoder decoder;
    bool has_tag;
    token_place character; /* where the decoder's bytes start */
    token_place tag;       /* where the tags start that have come since the last text */
} rule_mark;

typedef struct {
    const rule_set *set;
    const reasoning_cursor *source;
    const position_list *loops;          /* the tokens that came in place of one */
    int32_t first_generated, max_tokens; /* for shares of max_tokens */

    buffer text;
    ARRAY(token_place) places; /* for each byte, where in the tokens its character starts */
    ARRAY(text_segment) segments;
    event_log *logs; /* by kind */
    action_match_list matches;
    pattern_watch regexes;

    /* [n] is where it stands after n tokens. If a part of one more has been read, so is that. */
    ARRAY(rule_mark) marks;
    token_place end;

    /* A row for each mark from `first_row` on: the node of each matcher's finder, and then for each
     * timed rule the offset before which it is decided. */
    ARRAY(uint32_t) rows;
    int32_t first_row;

    match_list found; /* scratch */
} rule_cursor;

/* Set the first five members and zero the rest. It is to be freed either way. */
bool rule_cursor_init(rule_cursor *self, work_budget *work, reins_error *fault);
void rule_cursor_free(rule_cursor *self);

/* Reads up to `limit`, or goes back to it. */
bool rule_cursor_read(rule_cursor *self, token_place limit);

/* To where `length` whole tokens had left it, if it has read that far. */
void rule_cursor_rewind(rule_cursor *self, int32_t length);

/* No rewind will keep fewer than `length` tokens. */
void rule_cursor_settle(rule_cursor *self, int32_t length);

static inline slice rule_cursor_text(const rule_cursor *self) {
    return (slice){self->text.at, self->text.count};
}

static inline int32_t rule_cursor_last_mark(const rule_cursor *self) {
    return (int32_t)self->marks.count - 1;
}

/* The size of the text after `length` tokens, or after those that have been read. */
static inline size_t rule_cursor_size_at(const rule_cursor *self, int32_t length) {
    return self->marks.at[MIN(length, rule_cursor_last_mark(self))].size;
}

static inline uint32_t *rule_cursor_row(const rule_cursor *self, int32_t mark) {
    size_t width = self->set->matchers.count + self->set->timed.count;
    return self->rows.at + (size_t)(mark - self->first_row) * width;
}

/* The offset before which the `index`th timed rule was decided at a mark. */
static inline size_t rule_cursor_decided_at(const rule_cursor *self, int32_t mark, size_t index) {
    return rule_cursor_row(self, mark)[self->set->matchers.count + index];
}

const text_segment *rule_cursor_segment(const rule_cursor *self, size_t offset);

/* Where in the tokens the character at `offset` starts, or the next one would. */
token_place rule_cursor_place(const rule_cursor *self, size_t offset);

/* Where a matcher's first undecided match of a text, and of a /pattern/, starts; or the text's end.
 */
size_t rule_cursor_open_string(const rule_cursor *self, int32_t matcher);
size_t rule_cursor_open_regex(const rule_cursor *self, int32_t matcher);

/* The offset before which no more text can change what a rule's conditions say. */
size_t rule_cursor_decided(const rule_cursor *self, const rule *of);

#endif
