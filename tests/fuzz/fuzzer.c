/* libFuzzer's way into the target that the environment's TARGET names. */
#include "targets.h"

// NOLINTNEXTLINE(misc-use-internal-linkage): libFuzzer calls it
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const fuzz_target *chosen;
    for (size_t i = 0; !chosen; i++) {
        const char *name = getenv("TARGET");
        require(name && i < fuzz_target_count, "TARGET must name a folder of tests/fuzz/inputs");
        chosen = strcmp(name, fuzz_targets[i].name) == 0 ? &fuzz_targets[i] : NULL;
    }
    chosen->run((slice){(const char *)data, size});
    return 0;
}
