/* Runs each target on its inputs: those that the fuzzer starts from, and all that it has found. */
#include "targets.h"

#include <glob.h>

static void every_input_passes(void **state) {
    const fuzz_target *target = *state;
    buffer pattern = {0};
    append(&pattern, "%s/tests/fuzz/inputs/%s/*", SOURCE_DIR, target->name);
    glob_t found;
    require(glob(pattern.at, 0, NULL, &found) == 0, "%s", pattern.at);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        buffer input = {0};
        print_message("%s\n", found.gl_pathv[i]);
        must(read_file(found.gl_pathv[i], &input));
        target->run((slice){text_of(&input), input.count});
        array_free(&input);
    }
    globfree(&found);
    array_free(&pattern);
}

int main(void) {
    int failed = 0;
    for (size_t i = 0; i < fuzz_target_count; i++) {
        const struct CMUnitTest tests[] = {
            cmocka_unit_test_prestate(every_input_passes, (void *)&fuzz_targets[i])};
        failed += cmocka_run_group_tests_name(fuzz_targets[i].name, tests, NULL, NULL);
    }
    return failed;
}
