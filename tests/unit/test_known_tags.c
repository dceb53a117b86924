#include "core/reasoning/known.h"
#include "core/slice.h"
#include "support/testing.h"

static const char *in_text(const char *text) {
    const char *tags = known_tags_in_text(slice_of(text));
    return tags ? tags : "none";
}

static void either_tag_in_a_template_names_the_pair(void **state) {
    (void)state;
    assert_string_equal(in_text("{{ content.split('</think>')[-1] }}"), "<think>,</think>");
    assert_string_equal(in_text("assistant\n<think>"), "<think>,</think>");
    assert_string_equal(in_text("{{ '<channel|>' }}"), "<|channel>thought,<channel|>");
}

static void a_models_own_pair_wins_over_the_common_one(void **state) {
    (void)state;
    assert_string_equal(in_text("</think> </mm:think>"), "<mm:think>,</mm:think>");
}

static void a_token_with_other_uses_names_no_pair(void **state) {
    (void)state;
    assert_string_equal(in_text("<|user|>I think<|end|><|assistant|>"), "none");
    assert_string_equal(in_text(""), "none");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(either_tag_in_a_template_names_the_pair),
        cmocka_unit_test(a_models_own_pair_wins_over_the_common_one),
        cmocka_unit_test(a_token_with_other_uses_names_no_pair),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
