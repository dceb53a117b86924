#include "core/sampler/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define TABLE kernels_neon
#define NAME "NEON"
#define TARGET

enum { WIDTH = 4 };
typedef float vec __attribute__((vector_size(16)));
typedef int32_t ivec __attribute__((vector_size(16)));

static inline vec vec_max(vec a, vec b) {
    return (vec)vmaxq_f32((float32x4_t)a, (float32x4_t)b);
}

static inline vec vec_fused(vec a, vec b, vec c) {
    return (vec)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

static inline float vec_greatest(vec a) {
    return vmaxvq_f32((float32x4_t)a);
}

static inline uint32_t vec_at_least(vec a, vec b) {
    return vaddvq_u32((uint32x4_t)((a >= b) & (ivec){1, 2, 4, 8}));
}

#include "core/sampler/kernels_body.inc"
#endif
