/* For any processor: the compiler maps these vectors onto what it has. */
#include "core/sampler/kernels.h"

#include <math.h>

#define TABLE kernels_portable
#define NAME "portable"
#define TARGET

enum { WIDTH = 4 };
typedef float vec __attribute__((vector_size(16)));
typedef int32_t ivec __attribute__((vector_size(16)));

static inline vec vec_max(vec a, vec b) {
    ivec greater = a > b;
    return (vec)((greater & (ivec)a) | (~greater & (ivec)b));
}

static inline vec vec_fused(vec a, vec b, vec c) {
    return (vec){fmaf(a[0], b[0], c[0]), fmaf(a[1], b[1], c[1]), fmaf(a[2], b[2], c[2]),
                 fmaf(a[3], b[3], c[3])};
}

static inline float vec_greatest(vec a) {
    vec pairs = vec_max(a, (vec){a[2], a[3], a[0], a[1]});
    return pairs[0] > pairs[1] ? pairs[0] : pairs[1];
}

static inline uint32_t vec_at_least(vec a, vec b) {
    ivec bits = (a >= b) & (ivec){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

#include "core/sampler/kernels_body.inc"
