/* Allowlists: cases worked by hand, and the cursor against its slow twin. */
#include "core/allow/cursor.h"
#include "support/reference_allow.h"

#include <math.h>

#define MASKED (-INFINITY)

typedef struct {
    reins_vocab *vocab;
    allow_rules rules;
    allow_cursor cursor;
    token_list tokens, always;
} bench;

/* Entries are separated by `·`: a rule, or k=KEYWORD, p=PIECES or d=DELAY. */
static reins_options *options_of(const char *entries) {
    reins_options *options = reins_options_new();
    must(options);
    slice rest = slice_of(entries);
    for (slice entry; next_piece(&rest, &entry);) {
        const char *name = slice_starts_with(entry, "k=")   ? "allowlist_keyword"
                           : slice_starts_with(entry, "p=") ? "allowlist_pieces"
                           : slice_starts_with(entry, "d=") ? "allowlist_keyword_delay"
                                                            : NULL;
        entry = slice_from(entry, name ? 2 : 0);
        set_option(options, name ? name : "allowlist_unicode_rule", "%.*s", (int)entry.size,
                   entry.bytes);
    }
    return options;
}

/* Takes over the vocabulary and the options. */
static void bench_start(bench *self, reins_vocab *vocab, reins_options *options) {
    *self = (bench){.vocab = vocab};
    must(array_push(&self->always, vocab_find(vocab, slice_of("<t>"))));
    reins_error error;
    require(allow_rules_compile(&self->rules, options, vocab, &self->always, &error) == REINS_OK,
            "%s", error.message);
    must(allow_cursor_init(&self->cursor, &self->rules, vocab));
    reins_options_free(options);
}

static void bench_free(bench *self) {
    allow_cursor_free(&self->cursor);
    allow_rules_free(&self->rules);
    array_free(&self->tokens);
    array_free(&self->always);
    reins_vocab_free(self->vocab);
}

static void push(bench *self, reins_token token) {
    must(array_push(&self->tokens, token) && allow_cursor_push(&self->cursor, &self->tokens));
}

/* Checks the bias of the last of `pieces` after the others. */
static void expect(const char *entries, const char *pieces, float bias) {
    buffer words = {0};
    append(&words, "<t>·%s", pieces);
    bench b;
    bench_start(&b, vocab_of_words(words.at), options_of(entries));
    float got = NAN;
    slice rest = slice_of(pieces);
    for (slice piece; next_piece(&rest, &piece);) {
        got = allow_cursor_bias(&b.cursor, vocab_find(b.vocab, piece));
        push(&b, vocab_find(b.vocab, piece));
    }
    require(got == bias, "%s on %s: %g, not %g", entries, pieces, got, bias);
    bench_free(&b);
    array_free(&words);
}

static void every_character_needs_a_rule(void **state) {
    (void)state;
    expect("latin", " café, 12", 0);
    expect("LATIN", "aя", MASKED);
    expect("latin·Cyrillic", "aя", 0);
    expect("latin", "e\u0301—😀", 0);
    expect("ascii", "a—", MASKED);
    expect("0..0x24F,latin", "é!", 0);
    expect("0..0x24F,latin", "é—", MASKED);
    expect("48..57", "09", 0);
    expect("48..57", " 1", MASKED);
    expect("48..57", "/", MASKED);
    expect("48..57", ":", MASKED);
    expect("old italic·Hira", "𐌀あ", 0);
    expect("han", "\U00030000\U000E0100", 0);
    expect("han", "\U000F0000", MASKED);
    expect("0..", "\U0010FFFF\uFFFD", 0);
}

static void a_rule_has_several_spellings(void **state) {
    (void)state;
    static const char *const rules[] = {"97..98:2",       "0x61..0X62:+2", "U+0061..u+62:2.0",
                                        "97..98,ascii:2", "97..98,:2",     " 97 .. 98 , latin : 2"};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        expect(rules[i], "ab", 2);
        expect(rules[i], "c", MASKED);
    }
    expect("97", "a", 0);
    expect("97", "b", MASKED);
    expect("..97", "A", 0);
    expect("98..-1", "歪", 0);
    expect("98..4294967295", "歪", 0);
    expect(",han", "歪", 0);
    expect(":3", "歪", 3);
}

static void the_first_rule_biases_a_character_and_the_greatest_a_token(void **state) {
    (void)state;
    expect("ascii:1·latin:5", "a", 1);
    expect("ascii:1·latin:5", "aé", 5);
    expect("latin·han:-5", " 歪", -5);
    expect("han:-5·latin:-1", ". ", -1);
    expect("latin:2·48..57:-1", "7", -1);
    expect("0x2014:-inf·latin", "a—", MASKED);
    expect("han:-inf·0..", "я ", 0);
    expect("han:-inf·0..", "歪", MASKED);
}

static void special_tokens_pass_by_name_or_by_spelling(void **state) {
    (void)state;
    expect("han:3", "<|end|>", 0);
    expect("han:3", "<t>", 0);
    expect("han:3", "<tool>", MASKED);
    expect("latin:3", "<tool>", 3);
    expect("han:3·p=<tool>", "<tool>", 3);
}

static void a_character_in_parts_is_judged_at_each(void **state) {
    (void)state;
    expect("0x6B6A:2", "\xE6", 2);
    expect("0x6B6A:2", "\xE7", MASKED);
    expect("0x6B6A:2", "\xE6·\xAD", 2);
    expect("0x6B6A:2", "\xE6·\xAE", MASKED);
    expect("0x6B6A:2", "\xE6·\xAD·\xAA", 2);
    expect("0x6B6A:2", "\xE6·\xAD·\xAB", MASKED);
    expect("0x6B6A:2", "\xE6\xAD·\xAA\xE6", 2);
    expect("0x6B6A:2", "\xE6\xAD·\xAAz", MASKED);
    expect("0x6B6A:2·han:-1", "\xE6·\xAE", -1);
    expect("latin", "\xE6", MASKED);
    expect("0x1F600", "\xF0·\x9F·\x98·\x80", 0);
    expect("0..", "\xE6·a", MASKED);
    expect("0..", "\xE6·<|end|>", MASKED);
    expect("0..", "\xE6·<t>", MASKED);
}

static void bytes_that_form_no_character_are_masked(void **state) {
    (void)state;
    static const char *const broken[] = {"\x80",         "\xC0",         "\xC1\xBF", "\xE0·\x9F",
                                         "\xED·\xA0",    "\xED\xA0\x80", "\xF0\x8F", "\xF4·\x90",
                                         "\xC3\xA9\xA9", "\xF5",         "\xF8",     "\xFF"};
    for (size_t i = 0; i < COUNT_OF(broken); i++) {
        expect("0..", broken[i], MASKED);
    }
    expect("0..", "\xE0·\xA0", 0);
    expect("0..", "\xED·\x9F", 0);
    expect("0..", "\xF4·\x8F", 0);
}

static void pieces_allow_their_tokens_and_the_characters_they_cut(void **state) {
    (void)state;
    expect("han:2·48:4·p=yes", "yes", 4);
    expect("han·p=yes", "yes·y", MASKED);
    expect("ascii·p=歪", "\xE6·\xAD·\xAA", 0);
    expect("ascii·p=歪", "\xE6·\xAA", MASKED);
    expect("ascii·p=歪", "\xAD", MASKED);
    expect("48·p=a歪b", "a\xE6\xAD·\xAA\x62", 0);
    expect(":-inf·p=yes", "yes", 0);
}

static void keywords_move_on_between_tokens_and_characters(void **state) {
    (void)state;
    expect("latin·k=end·han", "e·n·a", 0);
    expect("latin·k=end·han", "e·n·d·a", MASKED);
    expect("latin·k=end·han", "End·a", 0);
    expect("latin·k=end·han", "ends", 0);
    expect("latin·k=end·han", "end\xC3·\xA9", 0);
    expect("latin·k=end·han", "end\xC3·\xA9·a", MASKED);
    expect("latin·k=end", "end·\xFF", 0);
    expect("k=<t>·han", "a", 0);
    expect("k=<t>·han", "<t>·a", MASKED);
    expect("k=aa·k=aa·han", "aaa·b", 0);
    expect("k=aa·k=aa·han", "aaaa·b", MASKED);
    expect("k=b·k=ab·han", "ab·c", 0);
    expect("d=1·k=ab·han", "a·b·c", 0);
    expect("d=1·k=ab·han", "ab·a·b·c", MASKED);
}

static void expect_refusal(const char *entries, const char *message) {
    reins_options *options = options_of(entries);
    allow_rules rules = {0};
    reins_error error = {0};
    reins_status status = allow_rules_compile(&rules, options, NULL, &(token_list){0}, &error);
    require(status == REINS_ERROR_INPUT && strstr(error.message, message), "%.80s: %s", entries,
            error.message);
    allow_rules_free(&rules);
    reins_options_free(options);
}

static void a_bad_rule_is_named_with_its_fault(void **state) {
    (void)state;
    expect_refusal("latin·klingon:1", "rule \"klingon:1\": unknown script \"klingon\"");
    expect_refusal("Lu", "unknown script");
    expect_refusal("alphabetic", "unknown script");
    expect_refusal("unknown", "unknown script");
    expect_refusal("han}\\p{L", "unknown script");
    expect_refusal("latin,greek", "with one script");
    expect_refusal("98..97", "rule \"98..97\": LOW is above HIGH");
    expect_refusal("4E00..9FFF", "\"4E00\" is not a code point");
    expect_refusal("0400..0500", "\"0400\" is not a code point");
    expect_refusal("48-57", "\"48-57\" is not a code point");
    expect_refusal("a..z", "\"a\" is not a code point");
    expect_refusal("0x..", "\"0x\" is not a code point");
    expect_refusal("0x110000", "Unicode ends");
    expect_refusal("128..255,ascii", "ASCII ends");
    expect_refusal("latin:", "the bias must be");
    expect_refusal("latin:inf", "the bias must be");
    expect_refusal(" ", "blank");
    expect_refusal("latin·k=a·han:-inf", "\"han:-inf\": no rule beside it allows anything");
    expect_refusal("latin·p=\xC3", "not UTF-8");
    expect_refusal("p=a", "allowlist_pieces does nothing");
    expect_refusal("k=a", "allowlist_keyword does nothing");
}

static void limits_are_stated(void **state) {
    (void)state;
    buffer entries = {0};
    for (int i = 0; i <= UNICODE_SCRIPTS_MAX; i++) {
        append(&entries, "h%*san·", i, ""); /* PCRE2 takes each for Han */
    }
    expect_refusal(entries.at, "at most 32 scripts");
    for (int i = 0; i < ALLOW_STAGES_MAX; i++) {
        append(&entries, "k=a·");
    }
    expect_refusal(entries.at, "at most 15 keywords");
    for (int i = 0; i < ALLOW_RULES_MAX; i++) {
        append(&entries, "%d·", i);
    }
    expect_refusal(entries.at, "at most 1024 rules");
    array_free(&entries);
}

static void without_an_allowlist_nothing_is_kept(void **state) {
    (void)state;
    bench b;
    bench_start(&b, vocab_of_words("<t>"), options_of(""));
    push(&b, 0xC3);
    allow_cursor_rewind(&b.cursor, 0);
    must(!b.cursor.places.at && !allow_cursor_active(&b.cursor));
    must(allow_cursor_bias(&b.cursor, 0xFF) == 0 && allow_cursor_stage(&b.cursor) == 0);
    bench_free(&b);
}

enum { WORDS = 80 };

static reins_vocab *random_vocab(dice *from) {
    static const char *const characters[] = {"a", "b", "s", "A", " ",  ".",  "'",      "\n",
                                             "é", "É", "ß", "’", "歪", "😀", "\u0301", "한"};
    static const char *const fixed[] = {"<t>", "<|h|>", "<|end|>", "\xFF", "\xC0", "\xE0", ""};
    string_list pieces = {0};
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        must(string_list_add(&pieces, fixed[i], strlen(fixed[i])));
    }
    for (size_t i = 0; i < COUNT_OF(characters); i++) {
        for (const char *byte = characters[i]; *byte; byte++) {
            must(string_list_add(&pieces, byte, 1));
        }
    }
    while (string_list_count(&pieces) < WORDS) {
        buffer text = {0};
        for (int i = roll(from, 3); i >= 0; i--) {
            append(&text, "%s", ROLL_FROM(from, characters));
        }
        size_t start = one_in(from, 3) ? (size_t)roll(from, (int)text.count) : 0;
        size_t cut = one_in(from, 3) ? (size_t)roll(from, (int)(text.count - start)) : 0;
        must(string_list_add(&pieces, text.at + start, text.count - start - cut));
        array_free(&text);
    }
    reins_vocab *vocab = vocab_of(&pieces);
    string_list_free(&pieces);
    return vocab;
}

static void compare(const bench *b, const allow_plan *plan, float biases[WORDS]) {
    reference_allow(plan, b->vocab, &b->always, &b->tokens, biases);
    must(allow_cursor_stage(&b->cursor) == reference_allow_stage(plan, b->vocab, &b->tokens));
    float row[WORDS];
    float out[WORDS];
    for (reins_token token = 0; token < WORDS; token++) {
        row[token] = (float)token;
    }
    allow_cursor_apply(&b->cursor, row, out);
    allow_cursor_apply(&b->cursor, row, row);
    bool masks = false;
    for (reins_token token = 0; token < WORDS; token++) {
        float bias = allow_cursor_bias(&b->cursor, token);
        require(bias == biases[token], "token %d: %g, not %g", token, bias, biases[token]);
        must(out[token] == (float)token + bias && row[token] == out[token]);
        must(bias <= allow_cursor_ceiling(&b->cursor));
        masks |= bias == MASKED;
    }
    must(masks == allow_cursor_active(&b->cursor));
}

static void follows_its_twin(dice *from) {
    reins_options *options = reins_options_new();
    must(options);
    allow_plan plan;
    random_allowlist(from, &plan, options);
    bench b;
    bench_start(&b, random_vocab(from), options);
    for (int step = 0; step < 60; step++) {
        float biases[WORDS];
        compare(&b, &plan, biases);
        if (one_in(from, 6)) {
            b.tokens.count = (size_t)roll(from, (int)b.tokens.count + 1);
            allow_cursor_rewind(&b.cursor, (int32_t)b.tokens.count);
            continue;
        }
        reins_token token = roll(from, WORDS);
        for (int tries = one_in(from, 5) ? 0 : WORDS; tries > 0 && biases[token] == MASKED;
             tries--) {
            token = (token + 1) % WORDS;
        }
        push(&b, token);
    }
    bench_free(&b);
}

static void the_cursor_agrees_with_its_twin_through_rewinds(void **state) {
    (void)state;
    for_each_seed(200, follows_its_twin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_character_needs_a_rule),
        cmocka_unit_test(a_rule_has_several_spellings),
        cmocka_unit_test(the_first_rule_biases_a_character_and_the_greatest_a_token),
        cmocka_unit_test(special_tokens_pass_by_name_or_by_spelling),
        cmocka_unit_test(a_character_in_parts_is_judged_at_each),
        cmocka_unit_test(bytes_that_form_no_character_are_masked),
        cmocka_unit_test(pieces_allow_their_tokens_and_the_characters_they_cut),
        cmocka_unit_test(keywords_move_on_between_tokens_and_characters),
        cmocka_unit_test(a_bad_rule_is_named_with_its_fault),
        cmocka_unit_test(limits_are_stated),
        cmocka_unit_test(without_an_allowlist_nothing_is_kept),
        cmocka_unit_test(the_cursor_agrees_with_its_twin_through_rewinds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
