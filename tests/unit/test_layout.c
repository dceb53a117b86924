/* The white space that is expected in JSON, from how it has been set so far. */
#include "core/grammar/layout.h"
#include "core/slice.h"
#include "support/testing.h"

static void expect_blank(const char *so_far, char next, const char *expected) {
    json_layout layout = {0};
    layout_reset(&layout);
    must(layout_append(&layout, slice_of(so_far)));
    for (char blank; (blank = layout_blank_before(&layout, next)) != '\0';) {
        must(layout_append(&layout, (slice){&blank, 1}) && layout.text.count < 200);
    }
    slice added = slice_from((slice){layout.text.at, layout.text.count}, strlen(so_far));
    require(added.size == strlen(expected) && memcmp(added.bytes, expected, added.size) == 0,
            "after %s comes \"%.*s\"", so_far, (int)added.size, added.bytes);
    array_free(&layout.text);
}

static void it_follows_the_writers_habits(void **state) {
    (void)state;
    expect_blank("{", '"', "\n  ");
    expect_blank("{\"a\":", '\0', " ");
    expect_blank("{\"a\": 1,", '"', " ");
    expect_blank("{\"a\":1,", '"', "");
    expect_blank("{\"a\":1,\"b\":", '"', "");
    expect_blank("{\"a\": {", '"', "");
    expect_blank("{\n    \"a\": 1", ',', "");
    expect_blank("{\n    \"a\": 1,\n ", '"', "   ");
    expect_blank("{\n\t\"a\": {", '"', "\n\t\t");
    expect_blank("{\n  \"a\": {\n    \"b\": 1", '}', "\n  ");
    expect_blank("{\n  \"a\": [1,", '\0', " ");
    expect_blank("{\n  \"a\": [", '{', "\n    ");
    expect_blank("{\n  \"a\": \"}],\\\"{\",", '"', "\n  ");
    expect_blank("<call>", '{', "\n");
    expect_blank("<call>\n{", '"', "");
}

static void it_knows_each_objects_last_key(void **state) {
    (void)state;
    static const char *const rows[][2] = {{"{\"a\": \"b\", \"", "a"},
                                          {"{\"a\": [{\"", "a"},
                                          {"{\"a\": {\"b\": 1}, \"", "a"},
                                          {"{\"a\": {\"b\": [\"c\"], \"", "b"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        json_layout layout = {0};
        layout_reset(&layout);
        must(layout_append(&layout, slice_of(rows[i][0])) && layout_starts_key(&layout));
        slice key = layout_last_key(&layout);
        require(key.size == 1 && key.bytes[0] == rows[i][1][0], "%s", rows[i][0]);
        array_free(&layout.text);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_follows_the_writers_habits),
        cmocka_unit_test(it_knows_each_objects_last_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
