/* The fast path for JSON lists against jansson, on whole and on damaged lists. */
#include "request/list_skim.h"
#include "support/testing.h"

#include <jansson.h>

static int skimmed;

static void expect_same_as_jansson(slice json, const string_list *entries) {
    json_t *root = json_loadb(json.bytes, json.size, 0, NULL);
    require(json_array_size(root) == string_list_count(entries), "%s", json.bytes);
    for (size_t i = 0; i < string_list_count(entries); i++) {
        const json_t *entry = json_array_get(root, i);
        entry = json_is_array(entry) ? json_array_get(entry, 0) : entry;
        assert_string_equal(string_list_get(entries, i).bytes, json_string_value(entry));
    }
    json_decref(root);
}

static void agrees_or_declines(dice *from) {
    static const char *const entries[] = {"\"delve\"",
                                          "[\"a b\", 0.5]",
                                          "[ \"x\" ]",
                                          "[\"q\\\"\\\\\",-31]",
                                          "\"\\u2019\\n]\"",
                                          "\"\"",
                                          "[\"\\ud83d\\ude00\", 7]"};
    buffer json = {0};
    append(&json, "[");
    for (int i = roll(from, 4); i >= 0; i--) {
        append(&json, "%s%s", ROLL_FROM(from, entries), i > 0 ? ",\r\n\t" : "] ");
    }
    bool damaged = one_in(from, 2);
    if (damaged) {
        json.at[roll(from, (int)json.count)] = "[]\",\\\n{x"[roll(from, 8)];
    }
    string_list found = {0};
    if (list_skim((slice){json.at, json.count}, &found)) {
        expect_same_as_jansson((slice){json.at, json.count}, &found);
        skimmed++;
    } else {
        require(damaged, "%s", json.at);
    }
    string_list_free(&found);
    array_free(&json);
}

static void the_skim_reads_what_jansson_reads(void **state) {
    (void)state;
    for_each_seed(5000, agrees_or_declines);
    must(skimmed > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_skim_reads_what_jansson_reads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
