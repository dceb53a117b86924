/* What the reader takes for a word, and for a fact. */
#include "core/utf8.h"
#include "core/words/reader.h"
#include "support/testing.h"

typedef ARRAY(word_span) word_list;

static word_list read_all(const char *text) {
    word_list words = {0};
    word_reader reader = {0};
    word_span found;
    for (size_t offset = 0; text[offset];) {
        int32_t place = (int32_t)offset;
        must(!word_reader_feed(&reader, utf8_next(text, &offset), place, &found) ||
             array_push(&words, found));
    }
    must(!word_reader_end(&reader, &found) || array_push(&words, found));
    return words;
}

/* Each word, with a space after it. A fact is in brackets, and an item's first word has a +. */
static void expect_words(const char *text, const char *expected) {
    word_list words = read_all(text);
    buffer shown = {0};
    for (size_t i = 0; i < words.count; i++) {
        const word_span *each = &words.at[i];
        size_t end = (size_t)each->last_letter;
        utf8_next(text, &end);
        append(&shown, "%s%s%s%.*s%s", i > 0 ? " " : "", each->traits & WORD_STARTS_ITEM ? "+" : "",
               word_is_fact(each) ? "[" : "", (int)end - each->first_letter,
               text + each->first_letter, word_is_fact(each) ? "]" : "");
    }
    require(strcmp(text_of(&shown), expected) == 0, "%s\ngives\n%s", text, text_of(&shown));
    array_free(&shown);
    array_free(&words);
}

static void words_and_facts(void **state) {
    static const char *const cases[][2] = {
        {"", ""},
        {"“Don't,” she said—twice… (well-kept)", "Don't she said twice well-kept"},
        {"order 7741-KX-90318, or 3.14", "order [7741-KX-90318] or [3.14]"},
        {"see snake_case, a@b.org and iPhone", "see [snake_case] [a@b.org] and [iPhone]"},
        {"Ask Ann. Then I ask Ida", "Ask [Ann] Then I ask [Ida]"},
        {"Ask Mr. O'Neill", "Ask [Mr] [O'Neill]"},
        {"Yes. Ask J. Doe. Hmm... Aye... Aye", "Yes Ask [J] [Doe] Hmm Aye Aye"},
        {"He said: \"Go\" *Smiles*", "He said Go Smiles"},
        {"call `f of x` now", "call [f] [of] [x] now"},
        {"a `b\nc", "a [b] c"},
        {"```\nif a\n\nelse `b`\n```\nso", "[if] [a] [else] [b] so"},
        {"so\n    return x\n\tand y\n then", "so [return] [x] [and] [y] then"},
        {"| a | b |\nc", "[a] [b] c"},
        {"{ a b }\n<p> c\n\"key\": d\n[{ e\n[f] g", "[a] [b] [p] [c] key [d] [e] f g"},
        {"- Red one\n12. Big\n3) c\r\n* d", "+Red one +Big +c +d"},
        {"in 1999. Then - no", "in [1999] Then no"},
        {"今日は。ok", "今 日 は ok"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        expect_words(cases[i][0], cases[i][1]);
    }
}

static void a_symbol_ignores_case_and_outer_punctuation(void **state) {
    (void)state;
    word_list words = read_all("(Été’s) été's! ÉTÉ'S étés");
    must(words.count == 4 && words.at[0].symbol == words.at[1].symbol &&
         words.at[0].symbol == words.at[2].symbol && words.at[0].symbol != words.at[3].symbol);
    array_free(&words);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(words_and_facts),
        cmocka_unit_test(a_symbol_ignores_case_and_outer_punctuation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
