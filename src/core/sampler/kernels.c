#include "core/sampler/kernels.h"

#include <stddef.h>

const kernels *kernels_available(int rank) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && rank-- == 0) {
        return &kernels_avx512;
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && rank-- == 0) {
        return &kernels_avx2;
    }
#elif defined(__aarch64__)
    if (rank-- == 0) {
        return &kernels_neon;
    }
#endif
    return rank == 0 ? &kernels_portable : NULL;
}
