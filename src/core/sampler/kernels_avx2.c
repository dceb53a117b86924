#include "core/sampler/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TABLE kernels_avx2
#define NAME "AVX2"
#define TARGET __attribute__((target("avx2,fma")))

enum { WIDTH = 8 };
typedef float vec __attribute__((vector_size(32)));
typedef int32_t ivec __attribute__((vector_size(32)));

TARGET static inline vec vec_max(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

TARGET static inline vec vec_fused(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

TARGET static inline float vec_greatest(vec a) {
    __m128 four = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    __m128 two = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

TARGET static inline uint32_t vec_at_least(vec a, vec b) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_GE_OQ));
}

#include "core/sampler/kernels_body.inc"
#endif
