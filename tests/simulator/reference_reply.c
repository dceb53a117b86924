#include "reference_reply.h"

#include "core/rule/cursor.h"
#include "reference_rules.h"

typedef struct {
    reply *out;
    uint8_t section;
    int start;
    char waiting[UTF8_MAX]; /* the bytes of an unfinished character */
    int waiting_count;
    token_place character, tag;
    bool has_tag, has_text;
} builder;

static void add(builder *self, slice bytes, token_place place) {
    reply *out = self->out;
    for (size_t i = 0; i < bytes.size; i++, out->size++) {
        out->text[out->size] = bytes.bytes[i];
        out->places[out->size] = place;
        out->starts[out->size] = self->start;
        out->sections[out->size] = self->section;
    }
}

static void give_up_character(builder *self) {
    add(self, slice_of(self->waiting_count > 0 ? "\uFFFD" : ""), self->character);
    self->waiting_count = 0;
}

/* The world's only lead bytes are C3, E2, E6 and EF, after which any continuation byte is valid. */
static void add_byte(builder *self, char byte, token_place place) {
    bool continues = (byte & 0xC0) == 0x80;
    if (!continues) {
        give_up_character(self);
    }
    if (self->waiting_count == 0 && (continues || byte == '\xFF' || (byte & 0x80) == 0)) {
        add(self, byte & 0x80 ? slice_of("\uFFFD") : (slice){&byte, 1}, place);
        return;
    }
    self->character = continues ? self->character : place;
    self->waiting[self->waiting_count++] = byte;
    if (self->waiting_count == ((uint8_t)self->waiting[0] < 0xE0 ? 2 : 3)) {
        add(self, (slice){self->waiting, (size_t)self->waiting_count}, self->character);
        self->waiting_count = 0;
    }
}

static void count_token(builder *self) {
    self->out->token_ends[self->out->token_end_count] = self->out->size;
    self->out->token_end_count += self->has_text;
    self->has_text = false;
}

static void close_segment(builder *self, uint8_t next, token_place place) {
    give_up_character(self);
    count_token(self);
    add(self, slice_of("\n"), self->has_tag ? self->tag : place);
    self->section = next;
    self->start = self->out->size;
    self->has_tag = false;
}

static void read_token(builder *self, int index, int end) {
    const spelling *of = self->out->of;
    bool is_special = vocab_is(of->in->vocab, of->tokens[index], REINS_PIECE_SPECIAL);
    for (int at = of->after[index].size; at < end; at++) {
        token_place place = {index, (uint32_t)(at - of->after[index].size)};
        uint8_t kind = of->kinds[at];
        if (kind <= IN_REASONING && !is_special) {
            if (kind != self->section) {
                close_segment(self, kind, place);
            }
            add_byte(self, of->bytes[at], place);
            self->has_tag = false;
            self->has_text = true;
        } else {
            self->tag = self->has_tag ? self->tag : place;
            self->has_tag |= kind > IN_REASONING;
            give_up_character(self);
        }
    }
}

void reference_reply(const spelling *of, const record_view *record, reply *out) {
    const standing *last = &of->after[of->length];
    int decided = last->size - last->pending;
    builder self = {.out = out, .section = (uint8_t)of->after[0].section};
    out->of = of;
    out->set = &of->in->compiled->rule_set;
    out->size = out->token_end_count = out->size_after[0] = 0;
    out->splits_character[0] = false;
    out->read = reference_decided_tokens(of, of->length);
    for (int i = 0; i < out->read; i++) {
        if (i >= of->in->reply_start && vocab_is(of->in->vocab, of->tokens[i], REINS_PIECE_END)) {
            close_segment(&self, AFTER_THE_END, (token_place){i, 0});
        } else if (i >= of->in->reply_start) {
            read_token(&self, i, of->after[i + 1].size);
            if (self.has_tag && of->after[i + 1].section != self.section) {
                close_segment(&self, (uint8_t)of->after[i + 1].section, self.tag);
            }
            count_token(&self);
        }
        out->size_after[i + 1] = out->size;
        out->splits_character[i + 1] = self.waiting_count > 0;
    }
    if (out->read < of->length &&
        !vocab_is(of->in->vocab, of->tokens[out->read], REINS_PIECE_END)) {
        read_token(&self, out->read, decided);
    }
    out->loop_count = 0;
    for (int i = 0; i < of->length && (i < out->read || of->after[i].size < decided); i++) {
        out->loops[out->loop_count] = out->size_after[i];
        out->loop_count += reference_is_at_loop(of, record, i);
    }
    out->starts[out->size] = self.start;
    out->sections[out->size] = self.section;
    out->places[out->size] = (token_place){of->length, 0};
}

/* ---- Matches ---- */

int reference_regex(const reply *of, int regex, int from, int size, uint32_t mode) {
    int start = of->starts[size];
    int outcome = pcre2_match(of->set->regexes.codes.at[regex], (PCRE2_SPTR)of->text + start,
                              (size_t)(size - start), (size_t)(from - start),
                              mode | PCRE2_NOTEMPTY | PCRE2_NO_JIT, of->of->in->groups, NULL);
    require(outcome >= PCRE2_ERROR_PARTIAL, "%d", outcome);
    return outcome;
}

static void add_match(reply_matches *out, reply_match match) {
    must(out->count < MATCHES_MAX);
    out->at[out->count++] = match;
}

static void find_regex(const reply *of, reply_match wanted, int end, bool ends,
                       reply_matches *out) {
    const PCRE2_SIZE *found = pcre2_get_ovector_pointer(of->of->in->groups);
    int start = of->starts[end];
    for (int from = start; from < end; from = wanted.end) {
        int outcome = reference_regex(of, wanted.regex, from, end, ends ? 0 : PCRE2_PARTIAL_HARD);
        if (outcome < 0) {
            out->open_regex = outcome == PCRE2_ERROR_PARTIAL
                                  ? MIN(out->open_regex, start + (int)found[0])
                                  : out->open_regex;
            return;
        }
        wanted.start = start + (int)found[0];
        wanted.end = start + (int)found[1];
        add_match(out, wanted);
    }
}

static void find_strings(const reply *of, const rule_matcher *matcher, int end, bool ends,
                         reply_matches *out) {
    int start = of->starts[end];
    view text;
    view wanted;
    reference_view_of((slice){of->text + start, (size_t)(end - start)}, &text);
    for (uint32_t i = matcher->strings.first; i < matcher->strings.end; i++) {
        reference_view_of(string_list_get(&of->set->texts, i), &wanted);
        for (int at = 0; at < text.count; at++) {
            fit found = reference_fit(&text, at, &wanted, of->of->in->whole_words, ends);
            int first = start + text.letters[at].start;
            if (found == MATCHES) {
                add_match(out, (reply_match){first, start + text.letters[at + wanted.count - 1].end,
                                             matcher->action, NO_PATTERN});
            }
            out->open_string =
                found == MIGHT_MATCH ? MIN(out->open_string, first) : out->open_string;
        }
    }
}

void reference_matches(const reply *of, int matcher, int size, pattern_ending ending,
                       reply_matches *out) {
    const rule_matcher *asked = &of->set->matchers.at[matcher];
    for (int end = 0; end <= size; end++) {
        bool is_closed = end < size && reply_closes_at(of, end);
        if (!is_closed && end < size) {
            continue;
        }
        out->open_string = out->open_regex = size;
        if (span_size(asked->strings) > 0) {
            find_strings(of, asked, end, is_closed || ending == ALL_END, out);
        }
        for (uint32_t regex = asked->regexes.first; regex < asked->regexes.end; regex++) {
            find_regex(of, (reply_match){0, 0, asked->action, (int)regex}, end,
                       is_closed || ending != NONE_ENDS, out);
        }
    }
}

/* ---- Events ---- */

static void read_segments(const reply *of, text_future future, reply_events *out) {
    event_sink to = {out->logs, 0};
    for (int end = 0; end <= out->size; end++) {
        bool is_closed = end < out->size && reply_closes_at(of, end);
        if (!is_closed && end < out->size) {
            continue;
        }
        out->prose = prose_start((size_t)of->starts[end]);
        must(prose_read(&out->prose, (slice){of->text, (size_t)end}, is_closed ? TEXT_ENDS : future,
                        to));
        if (is_closed && out->prose.content_end == out->prose.start &&
            (of->sections[end] == IN_REASONING || of->sections[end + 1] == AFTER_THE_END)) {
            must(event_add(to, EVENT_START, (size_t)end));
        }
    }
}

void reference_events(const reply *of, int size, text_future future, reply_events *out) {
    *out = (reply_events){.of = of, .size = size};
    event_sink to = {out->logs, 0};
    read_segments(of, future, out);
    for (int i = 0; i < of->token_end_count; i++) {
        must(event_add(to, EVENT_TOKEN, (size_t)of->token_ends[i]));
    }
    for (int i = 0; i < of->loop_count; i++) {
        must(event_add(to, EVENT_LOOP, (size_t)of->loops[i]));
    }
    must(rule_set_event_kinds(of->set) <= EVENT_KINDS_MAX);
    for (int kind = FIXED_EVENT_KINDS; kind < rule_set_event_kinds(of->set); kind++) {
        reply_matches found;
        found.count = 0;
        found.open_regex = size;
        reference_matches(of, rule_set_matcher_of(of->set, kind), size,
                          future == TEXT_GOES_ON ? NONE_ENDS : ALL_END, &found);
        out->open[kind] = found.open_regex;
        for (int i = 0, end = 0; i < found.count; i++) {
            if (found.at[i].start >= end) {
                end = found.at[i].end;
                must(event_add(to, kind, (size_t)end));
            }
        }
    }
}

void reply_events_free(reply_events *self) {
    for (int kind = 0; kind < EVENT_KINDS_MAX; kind++) {
        array_free(&self->logs[kind]);
    }
}
