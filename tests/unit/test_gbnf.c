/* GBNF's language, errors and limits. tests/peer compares the matcher with libllama's. */
#include "core/gbnf/gbnf.h"
#include "core/utf8.h"
#include "support/matcher_walk.h"

static reins_vocab *vocab;
static token_trie trie;

static grammar *compile(const char *source, size_t cache_bytes) {
    grammar *compiled;
    reins_error error;
    require(gbnf_compile(slice_of(source), &trie, cache_bytes, &compiled, &error) == REINS_OK,
            "%.200s: %s", source, error.message);
    return compiled;
}

static bool matches(const char *source, const char *text) {
    grammar *compiled = compile(source, GBNF_CACHE_BYTES);
    bool result = grammar_matches(compiled, vocab, text);
    compiled->free(compiled);
    return result;
}

static const struct {
    const char *source, *fits, *misfits;
} languages[] = {
    {"root ::= \"a\" | \"b\" \"c\" |", "bc", "b"},
    {"root ::= \"a\" |", "", "aa"},
    {"root ::= \"ab\"{2,3}", "ababab", "abababab"},
    {"root ::= \"ab\"{2}", "abab", "ab"},
    {"root ::= \"a\"{ 2 , }", "aaaaa", "a"},
    {"root ::= \"a\"{0} \"b\"", "b", "ab"},
    {"root ::= \"a\"+? \"b\"", "b", "a"},
    {"root ::= (\"a\"? \"b\"?)* \"c\"", "bbaac", "bbaa"},
    {"root ::= x* \"c\"\nx ::= y y\ny ::= \"a\" |", "aaac", "ca"},
    {"root ::= \"(\" root \")\" root |", "(()())()", "(()"},
    {"root ::= [^a-c\"]+", "dé😀", "db"},
    {"root ::= [a\\]\\-x-]+", "a]-x", "b"},
    {"root ::= . .", "é\n", "é"},
    {"root ::= .*", "", "\xC0\xAF"},
    {"root ::= .*", "\xED\x9F\xBF", "\xED\xA0\x80"},
    {"root ::= \"\\x41\\xe9\\u20AC\\U0001F600\\t\\\\\\\"\"", "Aé€😀\t\\\"", "A"},
    {"# c\r\nroot ::= # c\r\n ( a_1 # \"x\"\r\n | \"#\"\r\n ) |\r\n \"z\"\r\ra_1::=\"a\"", "#",
     "x"},
    {"root ::= <think> !</think>* </think> \"a\"", "<think>the </think>a",
     "<think></think></think>a"},
    {"root ::= <[97]> | \"<think>\"", "<think>", "b"},
    {"root ::= \"t\" !<think>", "tx", "the"},
    {"root ::= (\"a\" | <[97]> \"x\") \"c\"", "axc", "xc"},
};

static void each_construct_matches_what_it_should(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(languages); i++) {
        require(matches(languages[i].source, languages[i].fits), "%s", languages[i].source);
        require(!matches(languages[i].source, languages[i].misfits), "%s", languages[i].source);
    }
}

static void on_a_walk(dice *from) {
    /* Without a cache, the matcher keeps forgetting its states. */
    size_t cache_bytes = one_in(from, 2) ? 0 : GBNF_CACHE_BYTES;
    grammar *compiled = compile(ROLL_FROM(from, languages).source, cache_bytes);
    walk_at_random(from, &(matcher_walk){.vocab = vocab, .grammar = compiled, .steps = 40});
    compiled->free(compiled);
}

static void masks_and_rewinds_agree_with_a_fresh_matcher(void **state) {
    (void)state;
    for_each_seed(300, on_a_walk);
}

static int32_t near_an_edge(dice *from) {
    static const int32_t edges[] = {0x40,   0x80,   0xC0,    0x800,   0x1000,   0xD800,
                                    0xE000, 0xF000, 0x10000, 0x40000, 0x100000, 0x10FFFF};
    int32_t character = ROLL_FROM(from, edges);
    character += one_in(from, 2) ? roll(from, 5) - 2 : roll(from, 10000) - 5000;
    return MIN(MAX(character, 1), 0x10FFFF);
}

static void on_a_class(dice *from) {
    bool negated = one_in(from, 2);
    int32_t ends[3][2];
    buffer source = {0};
    append(&source, "root ::= [%s\\x02", negated ? "^" : "");
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        int32_t one = near_an_edge(from);
        int32_t other = near_an_edge(from);
        ends[i][0] = MAX(MIN(one, other), 3);
        ends[i][1] = MAX(MAX(one, other), 3);
        append(&source, "\\U%08X-\\U%08X", ends[i][0], ends[i][1]);
    }
    append(&source, "]");
    grammar *compiled = compile(source.at, GBNF_CACHE_BYTES);
    for (int trial = 0; trial < 100; trial++) {
        int32_t character = ROLL_FROM(from, ends)[trial % 2];
        character = trial < 30 ? MIN(character + trial % 3 - 1, 0x10FFFF) : near_an_edge(from);
        bool listed = character == 2;
        for (size_t i = 0; i < COUNT_OF(ends); i++) {
            listed |= ends[i][0] <= character && character <= ends[i][1];
        }
        char text[UTF8_MAX + 1] = {0};
        utf8_encode(character, text);
        bool expected = listed != negated && (character < 0xD800 || character > 0xDFFF);
        require(grammar_matches(compiled, vocab, text) == expected, "%s, U+%X", source.at,
                character);
    }
    compiled->free(compiled);
    array_free(&source);
}

static void a_class_matches_the_utf8_of_its_characters(void **state) {
    (void)state;
    for_each_seed(300, on_a_class);
}

static void expect_error(const char *source, int line, int column, const char *part) {
    grammar *compiled;
    reins_error error = {0};
    reins_status status = gbnf_compile(slice_of(source), &trie, 0, &compiled, &error);
    require(status == REINS_ERROR_INPUT && error.line == line && error.column == column &&
                strstr(error.message, part),
            "%.200s gave %d:%d: %s", source, error.line, error.column, error.message);
}

static void a_mistake_is_named_and_placed(void **state) {
    (void)state;
    expect_error("# nothing\n", 1, 1, "empty");
    expect_error("start ::= \"a\"", 1, 1, "no rule `root`");
    expect_error("root ::= a\r\na ::= \"é\" bee{0}", 2, 11, "`bee` is not defined");
    expect_error("root ::= \"a\"\nroot ::= \"b\"", 2, 1, "`root` is already defined");
    expect_error("root = \"a\"", 1, 6, "expected ::=");
    expect_error("root ::= \"a", 1, 10, "no closing quote");
    expect_error("root ::= \"a\\", 1, 13, "after the backslash");
    expect_error("root ::= 'a'", 1, 10, "not `'`");
    expect_error("root ::= [\\d]", 1, 12, "not `d`");
    expect_error("root ::= \"\\u12\"", 1, 11, "\\u needs 4 hexadecimal digits");
    expect_error("root ::= \"\\UFFFFFFFF\"", 1, 11, "past the last character");
    expect_error("root ::= \"\\uD83D\\uDE00\"", 1, 11, "surrogate");
    expect_error("root ::= [a-", 1, 10, "no closing ]");
    expect_error("root ::= []", 1, 10, "empty");
    expect_error("root ::= [z-a]", 1, 11, "z-a runs backwards");
    expect_error("root ::= [^\\x00-\\U0010FFFF]", 1, 10, "matches no character");
    expect_error("root ::= (\"a\"\n", 1, 10, "never closed");
    expect_error("root ::= \"a\")", 1, 13, "closes nothing");
    expect_error("root ::= * \"a\"", 1, 10, "not `*`");
    expect_error("root ::= \"a\"{,3}", 1, 14, "expected a count");
    expect_error("root ::= \"a\"{3,2}", 1, 13, "from 3 to 2");
    expect_error("root ::= \"a\"\n  | \"b\"", 2, 3, "spans lines only");
    expect_error("root ::= a |\na ::= \"a\"", 2, 3, "starts inside another");
    expect_error("root ::= \"\xFF\"", 1, 11, "0xFF is not UTF-8");
    expect_error("root ::= <b>", 1, 10, "no token <b>");
    expect_error("root ::= !<[99999999999]>", 1, 11, "no token <[99999999999]>");
    expect_error("root ::= <[x]>", 1, 12, "a token's id");
    expect_error("root ::= <think", 1, 10, "no closing >");
    expect_error("root ::= \"a\" <|end|>", 1, 14, "ends generation");
    expect_error("root ::= root \"a\" | \"a\"", 1, 1, "`root` can start with `root`");
    expect_error("root ::= a b | \"y\"\na ::= c\nb ::= root \"x\"\nc ::= \"z\"?", 3, 1,
                 "`b` can start with `root`");
}

static void repeat(buffer *to, const char *text, int times) {
    for (int i = 0; i < times; i++) {
        append(to, "%s", text);
    }
}

static void what_is_too_large_is_an_error(void **state) {
    (void)state;
    expect_error("root ::= \"a\"{0,99999999999999999999}", 1, 13, "too large");
    expect_error("root ::= ((\"a\"{2000}){2000}){2000}", 1, 29, "too large");
    buffer source = {0};
    append(&source, "root ::= ");
    repeat(&source, "(", 100000);
    expect_error(source.at, 1, 210, "more than 200 deep");
    array_free(&source);
}

static void long_chains_and_deep_ambiguity_are_matched(void **state) {
    (void)state;
    buffer source = {0};
    buffer text = {0};
    append(&source, "root ::= r0\nr30000 ::= \"a\"\n");
    for (int i = 0; i < 30000; i++) {
        append(&source, "r%d ::= r%d \"b\"? | r%d \"c\"\n", i, i + 1, i + 1);
    }
    must(matches(source.at, "ab"));

    repeat(&text, "(1+", 300);
    append(&text, "2");
    repeat(&text, ")", 300);
    must(matches("root ::= term \"+\" root | term\nterm ::= \"(\" root \")\" | [0-9]", text.at));
    array_free(&source);
    array_free(&text);
}

static void too_much_ambiguity_is_an_error_not_a_wait(void **state) {
    (void)state;
    grammar *compiled = compile("root ::= (.?){30000}", GBNF_CACHE_BYTES);
    grammar_matcher *matcher = matcher_of(compiled);
    const uint32_t *words;
    reins_error error;
    must(matcher->mask(matcher, &words, &error) == REINS_ERROR_FAILED);
    must(strstr(error.message, "too ambiguous"));
    matcher->free(matcher);
    compiled->free(compiled);
}

/* Returns how often it yielded. */
static int mask_in_pieces(grammar_matcher *matcher, const uint32_t **words, reins_status *status) {
    work_budget budget = {.is_limited = true};
    matcher->budget = &budget;
    int yields = -1;
    do {
        yields++;
        work_begin_call(&budget);
        *status = matcher->mask(matcher, words, NULL);
    } while (*status == REINS_YIELDED);
    matcher->budget = NULL;
    return yields;
}

static void a_slow_mask_yields_and_ends_as_it_would_have(void **state) {
    (void)state;
    static const char *const sources[] = {"root ::= ([a-y]?){500} (.?){500}",
                                          "root ::= (.?){30000}"};
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        grammar *compiled = compile(sources[i], 0);
        grammar_matcher *whole = matcher_of(compiled);
        grammar_matcher *in_pieces = matcher_of(compiled);
        const uint32_t *expected;
        const uint32_t *words;
        reins_status status;
        must(mask_in_pieces(in_pieces, &words, &status) > 1);
        must(status == whole->mask(whole, &expected, NULL) && (status == REINS_OK) == (i == 0));
        size_t bytes = ((size_t)compiled->vocab->count + 31) / 32 * sizeof *words;
        must(status != REINS_OK || memcmp(words, expected, bytes) == 0);
        whole->free(whole);
        in_pieces->free(in_pieces);
        compiled->free(compiled);
    }
}

static void pushing_a_token_that_does_not_fit_is_an_error(void **state) {
    (void)state;
    grammar *compiled = compile("root ::= \"a\"?", GBNF_CACHE_BYTES);
    grammar_matcher *matcher = matcher_of(compiled);
    must(matcher->push(matcher, 'b', NULL) == REINS_ERROR_INPUT);
    matcher->free(matcher);
    compiled->free(compiled);
}

static void on_a_garbled_source(dice *from) {
    static const char marks[] = "\"[]()<>!|*+?{},-^\\#\n:=.0xu\xC3";
    slice whole = slice_of(ROLL_FROM(from, languages).source);
    /* Of its exact size, so that a sanitizer sees any read past the end. */
    size_t size = one_in(from, 2) ? whole.size : 1 + (size_t)roll(from, (int)whole.size);
    char *source = malloc(size);
    must(source);
    memcpy(source, whole.bytes, size);
    for (int edits = roll(from, 3); edits > 0; edits--) {
        char mark = ROLL_FROM(from, marks);
        source[roll(from, (int)size)] = mark;
    }
    grammar *compiled;
    reins_error error;
    if (gbnf_compile((slice){source, size}, &trie, 0, &compiled, &error) == REINS_OK) {
        walk_at_random(from, &(matcher_walk){.vocab = vocab, .grammar = compiled, .steps = 8});
        compiled->free(compiled);
    } else {
        must(error.status == REINS_ERROR_INPUT && error.line > 0 && error.column > 0);
    }
    free(source);
}

static void a_garbled_source_works_or_gets_a_placed_error(void **state) {
    (void)state;
    for_each_seed(3000, on_a_garbled_source);
}

int main(void) {
    vocab = vocab_of_words("the·ab·ab·aba·()·))·é·😀·a\xC3·\x98\x80·<think>·</think>·<|pad|>·"
                           "a rather long token, as some vocabularies have, for a deep walk");
    must(token_trie_build(&trie, vocab, NULL) == REINS_OK);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_construct_matches_what_it_should),
        cmocka_unit_test(masks_and_rewinds_agree_with_a_fresh_matcher),
        cmocka_unit_test(a_class_matches_the_utf8_of_its_characters),
        cmocka_unit_test(a_mistake_is_named_and_placed),
        cmocka_unit_test(what_is_too_large_is_an_error),
        cmocka_unit_test(long_chains_and_deep_ambiguity_are_matched),
        cmocka_unit_test(too_much_ambiguity_is_an_error_not_a_wait),
        cmocka_unit_test(a_slow_mask_yields_and_ends_as_it_would_have),
        cmocka_unit_test(pushing_a_token_that_does_not_fit_is_an_error),
        cmocka_unit_test(a_garbled_source_works_or_gets_a_placed_error),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    token_trie_free(&trie);
    reins_vocab_free(vocab);
    return failed;
}
