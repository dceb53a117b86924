#include "core/sampler/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define TABLE kernels_avx512
#define NAME "AVX-512"
#define TARGET __attribute__((target("avx512f,avx512dq")))

enum { WIDTH = 16 };
typedef float vec __attribute__((vector_size(64)));
typedef int32_t ivec __attribute__((vector_size(64)));

TARGET static inline vec vec_max(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

TARGET static inline vec vec_fused(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

TARGET static inline float vec_greatest(vec a) {
    return _mm512_reduce_max_ps(a);
}

TARGET static inline uint32_t vec_at_least(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ);
}

#include "core/sampler/kernels_body.inc"
#endif
