/* The automaton against a search that tries every word at every place. */
#include "core/automaton.h"
#include "support/testing.h"

static slice random_text(dice *from, int letters, size_t size, char *out) {
    for (size_t i = 0; i < size; i++) {
        out[i] = (char)(roll(from, letters) * 255 / (letters - 1));
    }
    return (slice){out, size};
}

static bool ends_with(slice text, const char *bytes, size_t size) {
    return size <= text.size && memcmp(text.bytes + text.size - size, bytes, size) == 0;
}

static void expect_at(const automaton *finder, uint32_t node, const string_list *words,
                      slice text) {
    size_t open = 0;
    uint32_t sizes = 0; /* a bit for each size of word that ends here */
    for (size_t i = 0; i < string_list_count(words); i++) {
        slice word = string_list_get(words, i);
        sizes |= (uint32_t)ends_with(text, word.bytes, word.size) << word.size;
        for (size_t size = open + 1; size < word.size; size++) {
            open = ends_with(text, word.bytes, size) ? size : open;
        }
    }
    must(finder->nodes[node].open == open);
    for (int32_t word = finder->nodes[node].word; word != NO_WORD;
         word = finder->words[word].shorter) {
        slice found = string_list_get(words, (size_t)word);
        must(ends_with(text, found.bytes, found.size) && sizes >> found.size == 1);
        must(finder->words[word].first == word && finder->words[word].size == found.size);
        sizes ^= 1U << found.size;
    }
    must(sizes == 0);
}

static void finds_what_a_search_finds(dice *from) {
    /* With every byte in use, a long list has more nodes than full rows. */
    bool large = one_in(from, 10);
    int letters = 2 + roll(from, 3);
    char text[200];
    string_list words = {0};
    for (int byte = 0; large && byte < 256; byte++) {
        must(string_list_add(&words, (char[]){7, (char)byte}, 2));
    }
    for (int i = large ? 800 : roll(from, 12); i > 0; i--) {
        slice word = random_text(from, letters, 1 + (size_t)roll(from, large ? 16 : 5), text);
        must(string_list_add(&words, word.bytes, word.size));
    }
    automaton finder;
    must(automaton_build(&finder, &words));
    random_text(from, letters, sizeof text, text);
    for (size_t at = 0; large && at + 16 < sizeof text; at += 12) {
        slice word = string_list_get(&words, 256 + (size_t)roll(from, 800));
        memcpy(text + at, word.bytes, word.size);
    }
    uint32_t node = AUTOMATON_ROOT;
    for (size_t i = 0; i < sizeof text; i++) {
        node = automaton_step(&finder, node, (uint8_t)text[i]);
        expect_at(&finder, node, &words, (slice){text, i + 1});
    }
    automaton_free(&finder);
    string_list_free(&words);
}

static void every_match_and_the_shortest_hold(void **state) {
    (void)state;
    for_each_seed(200, finds_what_a_search_finds);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_match_and_the_shortest_hold)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
