#include "core/reasoning/tags.h"

#include "core/error.h"
#include "core/reasoning/known.h"
#include "core/slice.h"
#include "core/utf8.h"

static bool is_text(slice text) {
    return utf8_valid_prefix(text.bytes, text.size) == text.size;
}

static reins_status read_pair(reasoning_tags *self, slice pair, reins_error *error) {
    const char *comma = memchr(pair.bytes, ',', pair.size);
    size_t first = comma ? (size_t)(comma - pair.bytes) : pair.size;
    slice tags[SECTION_COUNT] = {slice_trim((slice){pair.bytes, first}),
                                 slice_trim(slice_from(pair, first + (comma != NULL)))};
    for (text_kind section = IN_ANSWER; section <= IN_REASONING; section++) {
        slice tag = tags[section];
        if (tag.size == 0 || memchr(tag.bytes, ',', tag.size) || !is_text(tag)) {
            return error_input(error,
                               "reasoning_tokens must be auto, none, or two tags with one comma "
                               "between them, as in <think>,</think>; not \"%.*s\"",
                               EXCERPT(pair.bytes, pair.size));
        }
        if (tag.size > TAG_BYTES_MAX) {
            return error_input(error, "a reasoning tag is longer than %d bytes", TAG_BYTES_MAX);
        }
        if (!string_list_add(&self->texts[section], tag.bytes, tag.size) ||
            !automaton_build(&self->finders[section], &self->texts[section])) {
            return error_memory(error);
        }
    }
    self->present = true;
    return REINS_OK;
}

static reins_status end_run(reasoning_tags *self, reins_error *error) {
    return array_push(&self->forced, REINS_NO_TOKEN) ? REINS_OK : error_memory(error);
}

static reins_status add_specials(reasoning_tags *self, const reins_vocab *vocab,
                                 const token_list *tokens, size_t first, reins_error *error) {
    for (size_t i = first; i < tokens->count; i++) {
        bool is_wanted = vocab_is(vocab, tokens->at[i], REINS_PIECE_SPECIAL);
        for (size_t known = 0; is_wanted && known < self->specials.count; known++) {
            is_wanted = self->specials.at[known] != tokens->at[i];
        }
        if (is_wanted && !array_push(&self->specials, tokens->at[i])) {
            return error_memory(error);
        }
    }
    return REINS_OK;
}

/* Where the tag is a token of its own, a lone `<` is far more likely to be text than its start. */
static reins_status spell_rests(reasoning_tags *self, const reins_vocab *vocab,
                                reins_error *error) {
    slice closing = tag_that_ends(self, IN_REASONING);
    size_t least = vocab_find(vocab, closing) == REINS_NO_TOKEN ? 1 : 2;
    for (size_t written = 0; written < closing.size; written++) {
        size_t start = self->forced.count;
        reins_status status =
            written < least ? REINS_ERROR_INPUT
                            : vocab_spell(vocab, slice_from(closing, written), &self->forced, NULL);
        if (status == REINS_ERROR_MEMORY) {
            return error_memory(error);
        }
        self->forced_after[written] = status == REINS_OK ? (uint16_t)start : WHOLE_CLOSING;
        TRY(end_run(self, error));
    }
    return REINS_OK;
}

static reins_status spell(reasoning_tags *self, const reins_vocab *vocab, slice message,
                          reins_error *error) {
    TRY(vocab_spell(vocab, tag_that_ends(self, IN_ANSWER), &self->opening, error));
    TRY(add_specials(self, vocab, &self->opening, 0, error));
    TRY(end_run(self, error));
    TRY(vocab_spell(vocab, message, &self->forced, error));
    self->message_end = self->forced.count;
    TRY(vocab_spell(vocab, tag_that_ends(self, IN_REASONING), &self->forced, error));
    TRY(add_specials(self, vocab, &self->forced, self->message_end, error));
    TRY(end_run(self, error));
    return spell_rests(self, vocab, error);
}

static reins_status compile_pair(reasoning_tags *self, const reins_options *options,
                                 const reins_vocab *vocab, reins_error *error) {
    slice message = options_slice(options, OPT_reasoning_budget_message);
    if (message.size > MESSAGE_BYTES_MAX || !is_text(message)) {
        return error_input(error, "reasoning_budget_message must be UTF-8, of at most %d bytes",
                           MESSAGE_BYTES_MAX);
    }
    slice pair = slice_trim(options_slice(options, OPT_reasoning_tokens));
    if (!options->given[OPT_reasoning_tokens] || slice_is_name(pair, slice_of("auto"))) {
        const char *known = vocab ? known_tags_of_vocab(vocab) : NULL;
        pair = slice_of(known ? known : "none");
    }
    if (slice_is_name(pair, slice_of("none"))) {
        return REINS_OK;
    }
    TRY(read_pair(self, pair, error));
    if (slice_contains(message, tag_that_ends(self, IN_REASONING))) {
        return error_input(error, "reasoning_budget_message holds the closing tag, which is added "
                                  "after it; leave it out");
    }
    return vocab ? spell(self, vocab, message, error) : REINS_OK;
}

static bool add_to_side(side_tags *self, slice text, side_tag meaning) {
    return string_list_add(&self->texts, text.bytes, text.size) &&
           array_push(&self->meanings, meaning);
}

static bool add_side_tag(reasoning_tags *self, const char *boundary, slice text, side_tag meaning) {
    buffer joined = {0};
    bool added = add_to_side(&self->sides[IN_ANSWER], text, meaning) &&
                 (!boundary || (buffer_append(&joined, boundary, strlen(boundary)) &&
                                buffer_append(&joined, text.bytes, text.size)));
    for (int section = 0; boundary && added && section < SECTION_COUNT; section++) {
        added = add_to_side(&self->sides[section], (slice){joined.at, joined.count},
                            (side_tag){meaning.section, false, meaning.kind});
    }
    array_free(&joined);
    return added;
}

/* `id` is one of the three options that list side tags. */
static reins_status add_listed(reasoning_tags *self, const char *boundary, option_id id,
                               slice entry, const reins_vocab *vocab, reins_error *error) {
    bool leads = id == OPT_tool_call_tokens && slice_starts_with(entry, "^");
    slice tag = slice_from(entry, leads);
    if (slice_is_white_space(tag) || tag.size > TAG_BYTES_MAX || !is_text(tag)) {
        return error_input(error, "%s must be UTF-8, not blank, and of at most %d bytes",
                           option_table[id].name, TAG_BYTES_MAX);
    }
    side_tag meaning = {id == OPT_dropped_tags ? IN_ANSWER : IN_CALL, leads, WHOLE_TAG};
    if (id == OPT_reasoning_call_tokens ? !add_to_side(&self->sides[IN_REASONING], tag, meaning)
                                        : !add_side_tag(self, boundary, tag, meaning)) {
        return error_memory(error);
    }
    token_list spelled = {0};
    reins_status status = vocab ? vocab_spell(vocab, tag, &spelled, error) : REINS_OK;
    status = status == REINS_OK ? add_specials(self, vocab, &spelled, 0, error) : status;
    array_free(&spelled);
    return status;
}

static bool add_headers(reasoning_tags *self, const known_markup *row) {
    bool added = true;
    for (size_t i = 0; added && i < HEADERS_MAX && row->headers[i].text; i++) {
        side_tag meaning = {row->headers[i].is_reasoning ? IN_REASONING : IN_ANSWER, false,
                            row->header_end ? HEADER_START : WHOLE_TAG};
        added = add_side_tag(self, row->boundary, slice_of(row->headers[i].text), meaning);
    }
    for (int section = 0; added && row->header_end && section < SECTION_COUNT; section++) {
        added = add_to_side(&self->sides[section], slice_of(row->header_end),
                            (side_tag){.kind = HEADER_END});
    }
    return added;
}

static reins_status compile_sides(reasoning_tags *self, const reins_options *options,
                                  const reins_vocab *vocab, reins_error *error) {
    static const option_id lists[] = {OPT_tool_call_tokens, OPT_reasoning_call_tokens,
                                      OPT_dropped_tags};
    static const known_markup none;
    const known_markup *row = self->present ? known_markup_with(tag_that_ends(self, IN_ANSWER),
                                                                tag_that_ends(self, IN_REASONING))
                                            : NULL;
    row = row ? row : &none;
    for (const option_id *id = lists; id < lists + COUNT_OF(lists); id++) {
        const string_list *tags = &options->texts[*id];
        if (string_list_count(tags) > CALL_TAGS_MAX) {
            return error_input(error, "%s has more than %d entries", option_table[*id].name,
                               CALL_TAGS_MAX);
        }
        for (size_t i = 0; i < string_list_count(tags); i++) {
            TRY(add_listed(self, row->boundary, *id, string_list_get(tags, i), vocab, error));
        }
    }
    bool built = add_headers(self, row);
    for (side_tags *side = self->sides; built && side < self->sides + SECTION_COUNT; side++) {
        built = side->meanings.count == 0 || automaton_build(&side->finder, &side->texts);
    }
    self->has_any = self->present || self->sides[IN_ANSWER].meanings.count > 0;
    return built ? REINS_OK : error_memory(error);
}

reins_status reasoning_tags_compile(reasoning_tags *self, const reins_options *options,
                                    const reins_vocab *vocab, reins_error *error) {
    TRY(compile_pair(self, options, vocab, error));
    return compile_sides(self, options, vocab, error);
}

void reasoning_tags_free(reasoning_tags *self) {
    for (int section = 0; section < SECTION_COUNT; section++) {
        string_list_free(&self->texts[section]);
        automaton_free(&self->finders[section]);
        string_list_free(&self->sides[section].texts);
        array_free(&self->sides[section].meanings);
        automaton_free(&self->sides[section].finder);
    }
    array_free(&self->opening);
    array_free(&self->specials);
    array_free(&self->forced);
}

/* ---- In a prompt ---- */

/* Takes `tag` and the white space around it off the text, if that starts with it. */
static bool skip_tag(slice *text, slice tag) {
    slice rest = slice_strip_start(*text);
    if (tag.size == 0 || rest.size < tag.size || memcmp(rest.bytes, tag.bytes, tag.size) != 0) {
        return false;
    }
    *text = slice_strip_start(slice_from(rest, tag.size));
    return true;
}

slice reply_after_markup(const reasoning_tags *tags, slice text) {
    if (tags->present) {
        (void)skip_tag(&text, tag_that_ends(tags, IN_ANSWER));
        (void)skip_tag(&text, tag_that_ends(tags, IN_REASONING));
    }
    const side_tags *side = &tags->sides[IN_ANSWER];
    for (size_t i = 0; i < side->meanings.count; i++) {
        if (side->meanings.at[i].section == IN_ANSWER) {
            (void)skip_tag(&text, string_list_get(&side->texts, i));
        }
    }
    return text;
}

slice header_before_tags(const reasoning_tags *tags, slice header) {
    for (text_kind section = IN_ANSWER; tags->present && section <= IN_REASONING; section++) {
        slice tag = tag_that_ends(tags, section);
        const char *found = memmem(header.bytes, header.size, tag.bytes, tag.size);
        header.size = found && found > header.bytes ? (size_t)(found - header.bytes) : header.size;
    }
    return header;
}
