/* A body whose bans are skimmed, against jansson on the whole of it. */
#include "request/body.h"
#include "support/testing.h"

static int skimmed;

static buffer random_body(dice *from) {
    static const char *const members[] = {
        "\"banned_strings\": [\"a\", \"b \\\"]\\\\\"]",
        "\"banned_strings\":[\"\\u00e9\", \"é\"]",
        "\"banned_strings\": []",
        "\"banned_strings\": \"[\\\"c\\\"]\"",
        "\"banned_strings\": {\"d\": [\"e\"]}",
        "\"banned_strings\": [\"f\", 1]",
        "\"banned\\u005fstrings\": [\"g\"]",
        "\"inner\": {\"banned_strings\": [\"h\"]}",
        "\"prompt\": \"banned_strings\"",
        "\"prompt\": \"\\\"banned_strings\\\": [\\\"i\\\"]\"",
        "\"stop\": [\"j\"]",
    };
    buffer json = {0};
    append(&json, "{");
    for (int i = roll(from, 4); i >= 0; i--) {
        append(&json, "%s%s", ROLL_FROM(from, members), i > 0 ? ",\r\n" : "}");
    }
    if (one_in(from, 3)) {
        json.at[roll(from, (int)json.count)] = "[]\",\\{}\xFF"[roll(from, 8)];
    }
    return json;
}

static void reads_what_jansson_reads(dice *from) {
    buffer json = random_body(from);
    json_t *expected = json_loadb(json.at, json.count, JSON_ALLOW_NUL, NULL);
    request_body body = {0};
    reins_error error;
    reins_status status = body_parse(&body, (slice){json.at, json.count}, &error);
    require((status == REINS_OK) == json_is_object(expected), "%s", json.at);
    for (size_t i = 0; i < string_list_count(&body.bans); i++) {
        slice ban = string_list_get(&body.bans, i);
        json_array_append_new(json_object_get(body.root, "banned_strings"),
                              json_stringn(ban.bytes, ban.size));
        skimmed++;
    }
    require(status != REINS_OK || json_equal(body.root, expected), "%s", json.at);
    body_free(&body);
    json_decref(expected);
    array_free(&json);
}

static void skimming_the_bans_changes_nothing(void **state) {
    (void)state;
    for_each_seed(20000, reads_what_jansson_reads);
    must(skimmed > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(skimming_the_bans_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
