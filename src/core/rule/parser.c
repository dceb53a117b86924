/* Words, texts and patterns. */
#include "core/rule/parser.h"

#include "core/names.h"
#include "core/slice.h"
#include "core/utf8.h"

static slice singular(slice word) {
    word.size -= word.size > 2 && (word.bytes[word.size - 1] | 0x20) == 's';
    return word;
}

bool parser_take_word(rule_parser *self, const char *word) {
    reader ahead = self->in;
    bool is_there = slice_is_name(singular(reader_take_name(&ahead)), singular(slice_of(word)));
    self->in = is_there ? ahead : self->in;
    return is_there;
}

slice parser_likely_word(const rule_parser *self, const char *words) {
    static const char *const synonyms[][2] = {
        {"in", "inside during while"},
        {"outside", "not except"},
        {"anywhere", "always everywhere"},
        {"after", "from once"},
        {"before", "until"},
        {"every", "each"},
        {"when", "if"},
        {"quotes", "dialogue dialog speech quotation"},
        {"emphasis", "italic bold asterisk action"},
        {"reasoning", "thinking think thought"},
        {"start", "beginning"},
        {"favor", "boost prefer bias encourage discourage penalize"},
        {"ban", "block forbid avoid never"},
        {"replace", "swap substitute change"},
        {"write", "insert say add append force print"},
        {"end", "stop finish halt"},
        {"with", "by to"},
        {"top", "confidence probability"},
    };
    reader ahead = self->in;
    slice word = reader_take_name(&ahead);
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        slice meant = slice_of(synonyms[i][0]);
        for (slice rest = slice_of(synonyms[i][1]), other; slice_split(&rest, " ", &other);) {
            if (slice_is_name(singular(word), other) && slice_is_among(meant, words)) {
                return meant;
            }
        }
    }
    return name_nearest(word, words);
}

reins_status parser_expected(const rule_parser *self, const char *wanted, const char *words) {
    reader ahead = self->in;
    slice word = reader_take_name(&ahead);
    slice meant = parser_likely_word(self, words);
    if (meant.size == 0) {
        return reader_expected(&self->in, wanted);
    }
    return reader_fail(&self->in, self->in.at, "`%.*s` doesn't belong here; did you mean `%.*s`?",
                       EXCERPT(word.bytes, word.size), (int)meant.size, meant.bytes);
}

reins_status parser_check_room(const rule_parser *self, size_t count, const char *what) {
    return count < RULE_PARTS_MAX ? REINS_OK
                                  : reader_fail(&self->in, self->in.at, "there are more than %d %s",
                                                RULE_PARTS_MAX, what);
}

reins_status parser_take_text(rule_parser *self, bool may_be_empty, uint32_t *index) {
    reader *in = &self->in;
    source_place at = in->at;
    if (!reader_sees(in, "\"")) {
        return reader_expected(in, "a text in double quotes");
    }
    buffer *text = &self->text;
    text->count = 0;
    TRY(array_room(text, 1) ? reader_take_quoted(in, text) : error_memory(in->error));
    if (text->count == 0 && !may_be_empty) {
        return reader_fail(in, at, "empty text; put something between the quotes");
    }
    if (text->count > PHRASE_BYTES_MAX) {
        return reader_fail(in, at, "this text is longer than %d bytes", PHRASE_BYTES_MAX);
    }
    if (utf8_valid_prefix(text->at, text->count) < text->count) {
        return reader_fail(in, at, "the \\x escapes in this text don't spell UTF-8");
    }
    *index = (uint32_t)string_list_count(&self->out->texts);
    return string_list_add(&self->out->texts, text->at, text->count) ? REINS_OK
                                                                     : error_memory(in->error);
}

bool parser_sees_pattern(const rule_parser *self) {
    return reader_sees(&self->in, "\"") || reader_sees(&self->in, "/");
}

/* The offset of the slash that closes the pattern at the start of `rest`, or 0. */
static size_t closing_slash(slice rest) {
    bool in_class = false;
    for (size_t at = 1; at < rest.size; at++) {
        char byte = rest.bytes[at];
        if (byte == '/' && !in_class) {
            return at;
        }
        in_class = byte == '[' || (in_class && byte != ']');
        at += byte == '\\';
    }
    return 0;
}

static reins_status take_regex(rule_parser *self) {
    static const char letters[] = "imsx";
    static const uint32_t meanings[] = {PCRE2_CASELESS, PCRE2_MULTILINE, PCRE2_DOTALL,
                                        PCRE2_EXTENDED};
    reader *in = &self->in;
    rule_set *out = self->out;
    source_place at = in->at;
    size_t end = closing_slash(in->rest);
    if (end == 0) {
        return reader_fail(in, at,
                           "this pattern is never closed; end it with /, and write \\/ for "
                           "a slash in it");
    }
    slice source = {in->rest.bytes + 1, end - 1};
    if (source.size > PHRASE_BYTES_MAX) {
        return reader_fail(in, at, "this pattern is longer than %d bytes", PHRASE_BYTES_MAX);
    }
    TRY(parser_check_room(self, out->regexes.codes.count, "patterns between slashes"));
    uint32_t flags = 0;
    for (end++; end < in->rest.size && strchr(letters, in->rest.bytes[end]); end++) {
        flags |= meanings[strchr(letters, in->rest.bytes[end]) - letters];
    }
    reader_skip(in, end);
    reins_error cause;
    reins_status status = ban_patterns_add(&out->regexes, source, flags, &cause);
    if (status == REINS_ERROR_INPUT) {
        return reader_fail(in, at, "%s", cause.message);
    }
    return status == REINS_OK && array_push(&out->matcher_of_regex, (int32_t)out->matchers.count)
               ? REINS_OK
               : error_memory(in->error);
}

reins_status parser_take_patterns(rule_parser *self, bool is_list, int32_t *matcher) {
    rule_set *out = self->out;
    rule_matcher added = {.strings.first = (uint32_t)string_list_count(&out->texts),
                          .regexes.first = (uint32_t)out->regexes.codes.count,
                          .events = -1,
                          .action = -1};
    do {
        if (!parser_sees_pattern(self)) {
            return reader_expected(&self->in, "a \"text\" in double quotes, or a /pattern/");
        }
        TRY(reader_sees(&self->in, "/") ? take_regex(self)
                                        : parser_take_text(self, false, &(uint32_t){0}));
    } while (is_list && reader_take(&self->in, ","));
    added.strings.end = (uint32_t)string_list_count(&out->texts);
    added.regexes.end = (uint32_t)out->regexes.codes.count;
    *matcher = (int32_t)out->matchers.count;
    return array_push(&out->matchers, added) ? REINS_OK : error_memory(self->in.error);
}
