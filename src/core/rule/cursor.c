#include "core/rule/cursor.h"

#include <string.h>

static size_t row_width(const rule_cursor *self) {
    return self->set->matchers.count + self->set->timed.count;
}

bool rule_cursor_init(rule_cursor *self, work_budget *work, reins_error *fault) {
    self->logs = calloc((size_t)rule_set_event_kinds(self->set), sizeof *self->logs);
    text_segment first = {.section = reasoning_at(self->source, 0).section};
    if (!self->logs || !array_room(&self->text, 1) || !array_push(&self->segments, first) ||
        !array_push(&self->marks, (rule_mark){.prose = prose_start(0)}) ||
        !array_room(&self->rows, row_width(self) + 1)) {
        return false;
    }
    self->rows.count = row_width(self);
    memset(self->rows.at, 0, self->rows.count * sizeof *self->rows.at);
    return pattern_watch_init(&self->regexes, &self->set->regexes, work, fault);
}

void rule_cursor_free(rule_cursor *self) {
    for (int32_t kind = 0; self->logs && kind < rule_set_event_kinds(self->set); kind++) {
        array_free(&self->logs[kind]);
    }
    free(self->logs);
    array_free(&self->text);
    array_free(&self->places);
    array_free(&self->segments);
    array_free(&self->matches);
    pattern_watch_free(&self->regexes);
    array_free(&self->marks);
    array_free(&self->rows);
    array_free(&self->found);
}

/* ---- Questions ---- */

const text_segment *rule_cursor_segment(const rule_cursor *self, size_t offset) {
    const text_segment *found = array_last(&self->segments);
    while (found->start > offset) {
        found--;
    }
    return found;
}

token_place rule_cursor_place(const rule_cursor *self, size_t offset) {
    const rule_mark *mark = array_last(&self->marks);
    return offset < self->text.count ? self->places.at[offset]
           : mark->decoder.count > 0 ? mark->character
                                     : self->end;
}

size_t rule_cursor_open_string(const rule_cursor *self, int32_t matcher) {
    uint32_t node = rule_cursor_row(self, rule_cursor_last_mark(self))[matcher];
    return node == AUTOMATON_ROOT ? self->text.count
                                  : ban_strings_open_from(&self->set->matchers.at[matcher].finder,
                                                          rule_cursor_text(self), node);
}

size_t rule_cursor_open_regex(const rule_cursor *self, int32_t matcher) {
    span regexes = self->set->matchers.at[matcher].regexes;
    size_t first = self->text.count;
    for (uint32_t regex = regexes.first; regex < regexes.end; regex++) {
        size_t open = pattern_watch_open_of(&self->regexes, regex, self->text.count);
        first = MIN(first, open);
    }
    return first;
}

static size_t events_decided(const rule_cursor *self, int32_t kind) {
    if (kind < FIXED_EVENT_KINDS) {
        return self->text.count;
    }
    int32_t matcher = rule_set_matcher_of(self->set, kind);
    return span_size(self->set->matchers.at[matcher].regexes) > 0
               ? rule_cursor_open_regex(self, matcher)
               : self->text.count; /* a text's match ends in what is yet to come */
}

size_t rule_cursor_decided(const rule_cursor *self, const rule *of) {
    uint32_t kinds = of->event_kinds | (rule_has(of, ACTION_END) ? event_bit(EVENT_ANY_REGION) : 0);
    size_t decided = prose_decided(&array_last(&self->marks)->prose, kinds);
    for (uint32_t i = of->conditions.first; of->has_regex && i < of->conditions.end; i++) {
        const condition *each = &self->set->conditions.at[i];
        size_t first = events_decided(self, each->events);
        size_t second = events_decided(self, each->other);
        decided = MIN(decided, MIN(first, second));
    }
    return decided;
}

/* ---- Reading ---- */

/* While one token is read. Its mark and its row are the last. */
typedef struct {
    rule_cursor *cursor;
    rule_mark *mark;
    uint32_t *nodes;
    event_sink to;
    bool has_text; /* in this segment */
} token_reader;

static bool add_character(token_reader *self, int32_t character, token_place place) {
    rule_cursor *cursor = self->cursor;
    if (cursor->text.count >= INT32_MAX || !array_room(&cursor->text, UTF8_MAX) ||
        !array_room(&cursor->places, UTF8_MAX)) {
        return false;
    }
    size_t size = utf8_encode(character, cursor->text.at + cursor->text.count);
    cursor->text.count += size;
    while (size-- > 0) {
        cursor->places.at[cursor->places.count++] = place;
    }
    return true;
}

static bool add_bytes(token_reader *self, slice bytes, token_place place) {
    rule_mark *mark = self->mark;
    for (size_t i = 0; i < bytes.size; i++, place.offset++) {
        token_place start = mark->decoder.count > 0 ? mark->character : place;
        int32_t characters[2];
        int count = utf8_feed(&mark->decoder, (uint8_t)bytes.bytes[i], characters);
        if ((count > 0 && !add_character(self, characters[0], start)) ||
            (count > 1 && !add_character(self, characters[1], place))) {
            return false;
        }
        mark->character = mark->decoder.count == 1 ? place : mark->character;
        mark->has_tag = false;
    }
    return true;
}

static bool give_up_character(token_reader *self) {
    return !utf8_flush(&self->mark->decoder) ||
           add_character(self, UTF8_REPLACEMENT, self->mark->character);
}

/* Logs and forgets what has been found: the matches of /patterns/, or of this matcher's texts. */
static bool log_found(token_reader *self, int32_t matcher) {
    rule_cursor *cursor = self->cursor;
    const rule_set *set = cursor->set;
    bool logged = true;
    for (size_t i = 0; logged && i < cursor->found.count; i++) {
        text_match match = cursor->found.at[i];
        const rule_matcher *owner =
            &set->matchers
                 .at[match.pattern == NO_PATTERN ? matcher
                                                 : set->matcher_of_regex.at[match.pattern]];
        if (owner->action >= 0) {
            logged = array_push(&cursor->matches,
                                (action_match){(uint32_t)match.start, (uint32_t)match.end,
                                               owner->action, match.pattern, self->to.known});
        } else if (event_latest(&cursor->logs[owner->events], match.end) <= (int64_t)match.start) {
            logged = event_add(self->to, owner->events, match.end);
        }
    }
    cursor->found.count = 0;
    return logged;
}

/* Takes the matchers and the prose through the text that has been added. */
static bool scan(token_reader *self, text_future future) {
    rule_cursor *cursor = self->cursor;
    slice text = rule_cursor_text(cursor);
    match_list *found = &cursor->found;
    bool ends = future == TEXT_ENDS;
    found->count = 0;
    for (int32_t i = 0; i < (int32_t)cursor->set->matchers.count; i++) {
        const ban_strings *finder = &cursor->set->matchers.at[i].finder;
        if (finder->count > 0 &&
            (!ban_strings_scan(finder, text, self->mark->size, &self->nodes[i], found) ||
             (ends && !ban_strings_at_end(finder, text, self->nodes[i], found)) ||
             (found->count > 0 && !log_found(self, i)))) {
            return false;
        }
    }
    self->mark->size = (uint32_t)text.size;
    bool has_text = self->has_text;
    self->has_text = false;
    return pattern_watch_push(&cursor->regexes, text, found) &&
           (!ends || pattern_watch_at_end(&cursor->regexes, text, SIZE_MAX, found)) &&
           log_found(self, 0) && prose_read(&self->mark->prose, text, future, self->to) &&
           (!has_text || event_add(self->to, EVENT_TOKEN, text.size));
}

static bool log_attempt_to_end(token_reader *self) {
    rule_cursor *cursor = self->cursor;
    uint32_t offset = (uint32_t)cursor->text.count;
    bool logged = true;
    for (int32_t i = 0; logged && i < (int32_t)cursor->set->actions.count; i++) {
        logged = cursor->set->actions.at[i].kind != ACTION_REPLACE_END ||
                 array_push(&cursor->matches,
                            (action_match){offset, offset, i, NO_PATTERN, self->to.known});
    }
    return logged;
}

/* `place` is where it happens, unless a tag has started before. */
static bool start_segment(token_reader *self, uint8_t section, token_place place) {
    rule_cursor *cursor = self->cursor;
    rule_mark *mark = self->mark;
    if (!give_up_character(self) || !scan(self, TEXT_ENDS)) {
        return false;
    }
    /* Reasoning or a call may follow an answer that has not begun, and it doesn't end by that. */
    bool is_over =
        array_last(&cursor->segments)->section == IN_REASONING || section == AFTER_THE_END;
    bool is_empty = mark->prose.content_end == mark->prose.start;
    if ((is_over && is_empty && !event_add(self->to, EVENT_START, mark->size)) ||
        (is_over && !log_attempt_to_end(self)) ||
        !add_character(self, '\n', mark->has_tag ? mark->tag : place)) {
        return false;
    }
    size_t start = cursor->regexes.origin = cursor->regexes.size = cursor->text.count;
    *mark = (rule_mark){.size = (uint32_t)start, .prose = prose_start(start)};
    memset(self->nodes, 0, cursor->set->matchers.count * sizeof *self->nodes);
    return array_push(&cursor->segments, (text_segment){mark->size, self->to.known, section});
}

static bool read_run(token_reader *self, text_run run, token_place place) {
    rule_mark *mark = self->mark;
    bool is_section = run.kind == IN_ANSWER || run.kind == IN_REASONING;
    if (is_section && !run.special) {
        bool is_new = run.kind != array_last(&self->cursor->segments)->section;
        if (run.bytes.size > 0 && is_new && !start_segment(self, (uint8_t)run.kind, place)) {
            return false;
        }
        self->has_text |= run.bytes.size > 0;
        return add_bytes(self, run.bytes, place);
    }
    if (!is_section && !mark->has_tag) {
        mark->has_tag = true;
        mark->tag = place;
    }
    return give_up_character(self);
}

static bool read_runs(token_reader *self, token_place limit) {
    rule_cursor *cursor = self->cursor;
    const reasoning_cursor *source = cursor->source;
    token_place at = cursor->end;
    int32_t index = at.token;
    if (index < source->reply_start) {
        return true;
    }
    if (vocab_is(source->vocab, source->tokens->at[index], REINS_PIECE_END)) {
        return start_segment(self, AFTER_THE_END, at);
    }
    token_place start = at;
    for (text_run run; reasoning_next_run(source, &at, limit, &run); start = at) {
        if (!read_run(self, run, start)) {
            return false;
        }
    }
    bool is_whole = limit.token > index;
    self->has_text &= is_whole;
    uint8_t section = reasoning_at(source, index + 1).section;
    bool has_left =
        is_whole && self->mark->has_tag && section != array_last(&cursor->segments)->section;
    return has_left ? start_segment(self, section, at) : scan(self, TEXT_GOES_ON);
}

static bool follows_loop(const rule_cursor *self) {
    size_t count = self->loops->count;
    while (count > 0 && self->loops->at[count - 1] > self->end.token) {
        count--;
    }
    return count > 0 && self->loops->at[count - 1] == self->end.token;
}

/* Reads the token at `end`, as far as it lies before `limit`. */
static bool read_token(rule_cursor *self, token_place limit) {
    size_t width = row_width(self);
    rule_mark mark = *array_last(&self->marks);
    if (!array_room(&self->rows, width) || !array_push(&self->marks, mark)) {
        return false;
    }
    uint32_t *row = self->rows.at + self->rows.count;
    memcpy(row, row - width, width * sizeof *row);
    self->rows.count += width;
    limit = place_min(limit, (token_place){self->end.token + 1, 0});
    token_reader reader = {
        self, array_last(&self->marks), row, {self->logs, self->end.token + 1}, false};
    if ((follows_loop(self) && !event_add(reader.to, EVENT_LOOP, self->text.count)) ||
        !read_runs(&reader, limit)) {
        return false;
    }
    const rule_set *set = self->set;
    for (size_t i = 0; i < set->timed.count; i++) {
        const rule *timed = &set->rules.at[set->timed.at[i]];
        row[set->matchers.count + i] = (uint32_t)rule_cursor_decided(self, timed);
    }
    self->end = limit;
    return true;
}

bool rule_cursor_read(rule_cursor *self, token_place limit) {
    if (self->end.token == limit.token && self->end.offset == limit.offset) {
        return true;
    }
    if (self->end.offset > 0 || self->end.token > limit.token) {
        rule_cursor_rewind(self, limit.token);
    }
    while (place_is_before(self->end, limit)) {
        if (!read_token(self, limit)) {
            rule_cursor_rewind(self, self->end.token);
            return false;
        }
    }
    return true;
}

void rule_cursor_rewind(rule_cursor *self, int32_t length) {
    length = MIN(length, self->end.token);
    if (length == rule_cursor_last_mark(self)) {
        return;
    }
    self->end = (token_place){length, 0};
    self->marks.count = (size_t)length + 1;
    self->rows.count = (size_t)(length + 1 - self->first_row) * row_width(self);
    self->text.count = self->places.count = array_last(&self->marks)->size;
    for (int32_t kind = 0; kind < rule_set_event_kinds(self->set); kind++) {
        events_rewind(&self->logs[kind], length);
    }
    while (self->matches.count > 0 && array_last(&self->matches)->known > length) {
        self->matches.count--;
    }
    while (array_last(&self->segments)->known > length) {
        self->segments.count--;
    }
    pattern_watch_rewind(&self->regexes, self->text.count);
    self->regexes.origin = array_last(&self->segments)->start;
}

void rule_cursor_settle(rule_cursor *self, int32_t length) {
    length = MIN(length, self->end.token);
    size_t spent = (size_t)(rule_cursor_row(self, length) - self->rows.at);
    if (spent > self->rows.count / 2) {
        self->rows.count -= spent;
        memmove(self->rows.at, self->rows.at + spent, self->rows.count * sizeof *self->rows.at);
        self->first_row = length;
    }
    pattern_watch_settle(&self->regexes, self->marks.at[length].size);
}
