#include "core/allow/scripts.h"

#include "core/error.h"
#include "core/slice.h"
#include "core/utf8.h"

#include <pcre2.h>
#include <stdio.h>

enum { NAME_BYTES_MAX = 40, SET_BYTES_MAX = 64 };

/* The rest of Unicode, three quarters of it, is surrogates, private use and empty planes. */
static const code_range inhabited[] = {{0, 0xD7FF}, {0xF900, 0x3FFFF}, {0xE0000, 0xE0FFF}};

static bool write_range(buffer *out, code_range range) {
    for (size_t i = 0; i < COUNT_OF(inhabited); i++) {
        int32_t low = MAX(range.low, inhabited[i].low);
        int32_t high = MIN(range.high, inhabited[i].high);
        if (low <= high && !array_room(out, (size_t)(high - low + 1) * UTF8_MAX)) {
            return false;
        }
        for (int32_t character = low; character <= high; character++) {
            out->count += utf8_encode(character, out->at + out->count);
        }
    }
    return true;
}

/* Writes, in order, the characters whose first byte some token holds. */
static bool write_characters(buffer *out, const reins_vocab *vocab) {
    bool held[UINT8_MAX + 1] = {0};
    for (reins_token token = 0; vocab && token < vocab->count; token++) {
        slice text = vocab_text(vocab, token);
        for (size_t i = 0; i < text.size; i++) {
            held[(uint8_t)text.bytes[i]] = true;
        }
    }
    bool written = array_room(out, 1);
    for (int byte = 0; written && byte <= UINT8_MAX; byte++) {
        code_prefix prefix = {0};
        if (held[byte] && code_prefix_feed(&prefix, (uint8_t)byte)) {
            written = write_range(out, code_prefix_range(prefix));
        }
    }
    return written;
}

/* Returns PCRE2's result for the first run at or after `offset`. */
static int next_run(const pcre2_code *code, slice text, size_t offset, pcre2_match_data *match) {
    return pcre2_match(code, (PCRE2_SPTR)text.bytes, text.size, offset,
                       PCRE2_ANCHORED | PCRE2_NO_UTF_CHECK, match, NULL);
}

static reins_status collect_runs(const pcre2_code *code, slice text, pcre2_match_data *match,
                                 code_range_list *runs) {
    /* PCRE2 takes Unknown, the lack of a script, for one. */
    if (next_run(code, slice_of("\xF4\x8F\xBF\xBF"), 0, match) > 0) {
        return REINS_ERROR_INPUT;
    }
    int result;
    for (size_t offset = 0; (result = next_run(code, text, offset, match)) > 0;) {
        size_t start = pcre2_get_ovector_pointer(match)[0];
        size_t end = offset = pcre2_get_ovector_pointer(match)[1];
        code_range run = {utf8_next(text.bytes, &start), utf8_previous(text.bytes, &end)};
        if (!array_push(runs, run)) {
            return REINS_ERROR_MEMORY;
        }
    }
    return result == PCRE2_ERROR_NOMATCH ? REINS_OK : REINS_ERROR_MEMORY;
}

/* `set` is the inside of a character class. REINS_ERROR_INPUT means that it names no script. */
static reins_status find_runs(const buffer *characters, const char *set, code_range_list *runs) {
    char pattern[3 * SET_BYTES_MAX];
    (void)snprintf(pattern, sizeof pattern, "[^%s]*+\\K[%s]++", set, set);
    int fault;
    size_t offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, PCRE2_UTF, &fault, &offset, NULL);
    if (!code) {
        return fault == PCRE2_ERROR_HEAP_FAILED ? REINS_ERROR_MEMORY : REINS_ERROR_INPUT;
    }
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    reins_status status =
        match ? collect_runs(code, (slice){characters->at, characters->count}, match, runs)
              : REINS_ERROR_MEMORY;
    pcre2_match_data_free(match);
    pcre2_code_free(code);
    return status;
}

static reins_status prepare(unicode_scripts *self, reins_error *error) {
    reins_status status =
        write_characters(&self->characters, self->vocab)
            ? find_runs(&self->characters, "\\p{sc:Common}\\p{sc:Inherited}", &self->shared.runs)
            : REINS_ERROR_MEMORY;
    if (status == REINS_ERROR_INPUT) {
        return error_input(error, "scripts need PCRE2 10.40 or later, built with Unicode");
    }
    return status == REINS_OK ? REINS_OK : error_memory(error);
}

/* Whether the name can stand in a pattern and be nothing but a name. */
static bool is_plain(slice name) {
    bool plain = name.size <= NAME_BYTES_MAX;
    for (size_t i = 0; plain && i < name.size; i++) {
        char c = name.bytes[i];
        plain =
            (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '-' || c == ' ';
    }
    return plain;
}

reins_status unicode_scripts_find(unicode_scripts *self, slice name, const unicode_script **found,
                                  reins_error *error) {
    for (size_t i = 0; i < self->count; i++) {
        if (slice_is_name(self->named[i].name, name)) {
            *found = &self->named[i];
            return REINS_OK;
        }
    }
    if (self->count == UNICODE_SCRIPTS_MAX) {
        return error_input(error, "an allowlist can name at most %d scripts", UNICODE_SCRIPTS_MAX);
    }
    TRY(self->count == 0 ? prepare(self, error) : REINS_OK);
    unicode_script *script = &self->named[self->count++];
    script->name = name;
    *found = script;

    reins_status status = REINS_ERROR_INPUT;
    if (is_plain(name)) {
        char set[SET_BYTES_MAX];
        (void)snprintf(set, sizeof set, "\\p{sc:%.*s}", (int)name.size, name.bytes);
        status = find_runs(&self->characters, set, &script->runs);
    }
    if (status == REINS_ERROR_INPUT) {
        return error_input(error,
                           "unknown script \"%.*s\"; a rule names one of Unicode's, such as latin, "
                           "cyrillic, han, hiragana or hangul, or ascii",
                           EXCERPT(name.bytes, name.size));
    }
    return status == REINS_OK ? REINS_OK : error_memory(error);
}

void unicode_scripts_free(unicode_scripts *self) {
    array_free(&self->characters);
    array_free(&self->shared.runs);
    for (size_t i = 0; i < self->count; i++) {
        array_free(&self->named[i].runs);
    }
}

static int compare_to_run(const void *key, const void *element) {
    int32_t character = *(const int32_t *)key;
    const code_range *run = element;
    return (character > run->high) - (character < run->low);
}

bool unicode_script_holds(const unicode_script *self, int32_t character) {
    return self->runs.count > 0 &&
           bsearch(&character, self->runs.at, self->runs.count, sizeof(code_range), compare_to_run);
}
