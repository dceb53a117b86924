#include "reference_words.h"

#include "core/words/loops.h"
#include "core/words/reuse.h"
#include "core/words/steering.h"
#include "reference_rules.h"

/* ---- Reading ---- */

typedef struct {
    const spelling *of;
    reasoning_cursor source; /* has only the vocabulary */
    word_cursor text;
    word_mark mark;
} reading;

static void keep(reading *self, text_word added) {
    must(array_push(&self->text.words, added) &&
         history_push(&self->text.symbols, added.read.symbol));
    self->mark.count++;
}

static void feed(reading *self, int32_t character, int token) {
    word_span ended;
    if (word_reader_feed(&self->mark.reader, character, token, &ended)) {
        ended.traits |= self->mark.traits;
        keep(self, (text_word){ended, self->of->tokens[ended.first_letter], self->mark.passage});
    }
}

static void end_line(reading *self) {
    self->mark.decoder = (utf8_decoder){0};
    feed(self, '\n', 0);
}

static void start_passage(reading *self, text_kind section) {
    end_line(self);
    self->mark = (word_mark){.count = self->mark.count,
                             .passage = self->mark.count,
                             .traits = section == IN_REASONING ? WORD_IN_REASONING : 0};
}

static void read_byte(reading *self, int token, int at) {
    const spelling *of = self->of;
    word_mark *mark = &self->mark;
    if (of->kinds[at] > IN_REASONING ||
        vocab_is(of->in->vocab, of->tokens[token], REINS_PIECE_SPECIAL)) {
        end_line(self);
        return;
    }
    if ((of->kinds[at] == IN_REASONING) != (mark->traits != 0)) {
        start_passage(self, of->kinds[at]);
    }
    int first = mark->decoder.count > 0 ? mark->character : token;
    int32_t characters[2];
    int count = utf8_feed(&mark->decoder, (uint8_t)of->bytes[at], characters);
    mark->character = mark->decoder.count == 1 ? token : mark->character;
    for (int i = 0; i < MIN(count, 2); i++) {
        feed(self, characters[i], i == 0 ? first : token);
    }
}

static void read_prompt(reading *self) {
    const world *in = self->of->in;
    for (size_t i = 0; i < in->prompt_words.count; i++) {
        const text_word *each = &in->prompt_words.at[i];
        must(each->passage != (int)i || !(each->read.traits & WORD_IN_EARLIER_REPLY) ||
             array_push(&self->text.replies, (int)i));
        keep(self, *each);
    }
    self->text.prompt_words = self->mark.count;
}

/* Reads the decided tokens, or with a `cut`, the text as if it ended there. */
static void read_words(reading *self, const spelling *of, const token_place *cut) {
    token_place end = cut ? *cut : (token_place){reference_decided_tokens(of, of->length), 0};
    *self = (reading){.of = of, .source.vocab = of->in->vocab, .text.source = &self->source};
    read_prompt(self);
    start_passage(self, of->after[0].section);
    for (int i = 0; i <= end.token; i++) {
        must(array_push(&self->text.marks, self->mark));
        int limit = i < end.token ? of->after[i + 1].size : of->after[i].size + (int)end.offset;
        for (int at = of->after[i].size; i >= of->in->reply_start && at < limit; at++) {
            read_byte(self, i, at);
        }
    }
    if (cut) {
        end_line(self);
    }
    for (int gram = 1; gram <= 4; gram *= 2) {
        must(history_index(&self->text.symbols, gram));
    }
}

/* The words that had ended after `length` tokens. */
static int count_at(const reading *self, int length) {
    int last = (int)self->text.marks.count - 1;
    int read = reference_decided_tokens(self->of, length);
    return self->text.marks.at[MIN(read, last)].count;
}

static int earliest_rewind(const spelling *of, const record_view *record) {
    return record->rewinds_left > 0 ? record->released : MAX(of->length - 1, record->released);
}

/* ---- Reuse ---- */

static bool bans_reuse(const reading *self) {
    reuse_config config = reuse_config_of(self->of->in->options);
    return reuse_is_on(&config) && self->text.replies.count > 0 &&
           !world_holds_answer(self->of->in);
}

static reuse_search reuse_in(const reading *self, const record_view *record) {
    return (reuse_search){reuse_config_of(self->of->in->options), &self->text,
                          earliest_rewind(self->of, record), record->rewinds_left > 0};
}

ruling reference_reuse(const spelling *of, const record_view *record, const token_place *cut) {
    reading words;
    read_words(&words, of, cut);
    reuse_search search = reuse_in(&words, record);
    int judged = count_at(&words, cut ? MIN(cut->token, of->length - 1) : of->length - 1);
    ruling out = {.from = NO_START};
    for (int end = judged; bans_reuse(&words) && end < word_cursor_count(&words.text); end++) {
        reuse_match found;
        if (reuse_find(&search, end, &found)) {
            out.objection = IS_REUSED;
            out.from = MIN(out.from, words.text.words.at[found.blamed].read.first_letter);
        }
    }
    word_cursor_free(&words.text);
    return out;
}

/* ---- Loops ---- */

static bool is_guarded(const spelling *of) {
    const world *in = of->in;
    text_kind section = of->after[of->length].section;
    return (options_on(in->options, OPT_loop_guard) ||
            (in->compiled->rule_set.event_kinds & event_bit(EVENT_LOOP))) &&
           (section == IN_REASONING || (section == IN_ANSWER && !world_holds_answer(in)));
}

static loop_finder finder_in(reading *self) {
    return (loop_finder){.config = loop_config_of(self->of->in->options), .text = &self->text};
}

/* The tokens that a loop was taken back to, with no tag since. */
static int count_loops(const spelling *of, const record_view *record) {
    int count = 0;
    for (int position = 0; position < of->length; position++) {
        count += reference_is_at_loop(of, record, position);
        for (int at = of->after[position].size; at < of->after[position + 1].size; at++) {
            count = of->kinds[at] > IN_REASONING ? 0 : count;
        }
    }
    return count;
}

/* The token of the first word from `index` on that may be penalised, or NO_START. */
static int blamed_from(const word_cursor *text, const record_view *record, int index) {
    int blamed = NO_START;
    for (int at = word_cursor_count(text) - 1; at >= index; at--) {
        int token = text->words.at[at].read.first_letter;
        blamed = word_cursor_is_free(text, at) && !record->rejected[token] ? token : blamed;
    }
    return blamed;
}

static ruling take_back(const reading *self, const record_view *record, int first) {
    const word_cursor *text = &self->text;
    int count = word_cursor_count(text);
    int last = self->of->length - 1;
    while (first < count && text->words.at[first].read.start < earliest_rewind(self->of, record)) {
        first++;
    }
    for (int at = first; 2 * (at - first) < count - first; at++) {
        if (word_has(text, at, WORD_STARTS_SENTENCE)) {
            first = blamed_from(text, record, at) != NO_START ? at : first;
            break;
        }
    }
    int blamed = blamed_from(text, record, first);
    if (blamed == NO_START &&
        (count_loops(self->of, record) > 0 || reference_is_at_loop(self->of, record, last))) {
        return (ruling){0};
    }
    int from = blamed == NO_START ? last : text->words.at[first].read.start;
    ruling out = {
        .objection = IS_DIRECTED, .from = from, .last = blamed, .gives_way = from == last};
    out.wanted = (order){.kind = DIRECT_LOOP, .position = from};
    memcpy(out.wanted.before, self->of->tokens, (size_t)from * sizeof *self->of->tokens);
    return out;
}

ruling reference_loop(const spelling *of, const record_view *record) {
    reading words;
    reply ruled;
    read_words(&words, of, NULL);
    reference_reply(of, record, &ruled);
    loop_finder finder = finder_in(&words);
    int32_t first = NO_POSITION;
    bool has_new_word = word_cursor_count(&words.text) > count_at(&words, of->length - 1);
    must(!has_new_word || !is_guarded(of) || loop_find(&finder, &first));
    bool is_own = first != NO_POSITION && reference_written(&ruled, record, INT32_MAX).end_token <=
                                              words.text.words.at[first].read.start;
    ruling out = is_own ? take_back(&words, record, first) : (ruling){0};
    loop_finder_free(&finder);
    word_cursor_free(&words.text);
    return out;
}

/* ---- Both ---- */

void reference_word_biases(const spelling *of, const record_view *record, adjustment_list *out) {
    reading words;
    read_words(&words, of, &(token_place){reference_decided_tokens(of, of->length), 0});
    const word_mark *mark = array_last(&words.text.marks);
    adjustment_index index = {0};
    must(adjustment_index_ready(&index, of->in->vocab->count));
    if (word_cursor_count(&words.text) > mark->passage && !word_reader_in_code(&mark->reader)) {
        reuse_search search = reuse_in(&words, record);
        bool masks = bans_reuse(&words) && reference_is_writing(of, IN_ANSWER) && mark->traits == 0;
        must(!masks || reuse_masks(&search, &index, out));
        int loops = count_loops(of, record) + reference_is_at_loop(of, record, of->length);
        float penalty = steering_strength(loop_config_of(of->in->options).penalty, loops);
        must(!is_guarded(of) || loops == 0 || loop_penalties(&words.text, penalty, &index, out));
    }
    free(index.places);
    word_cursor_free(&words.text);
}

int reference_held_by_words(const spelling *of, const record_view *record) {
    reading words;
    read_words(&words, of, NULL);
    reuse_search search = reuse_in(&words, record);
    loop_finder finder = finder_in(&words);
    int by_reuse = bans_reuse(&words) && reference_is_writing(of, IN_ANSWER)
                       ? word_cursor_hold_from(&words.text, reuse_open_word(&search))
                       : of->length;
    int by_guard =
        is_guarded(of) ? word_cursor_hold_from(&words.text, loop_open_word(&finder)) : of->length;
    word_cursor_free(&words.text);
    return MIN(by_reuse, by_guard);
}
