/* The passes over logits that need vector instructions, one table for each instruction set.
 *
 * All tables give the same bits: sums run in LANES lanes whatever the hardware's width, and
 * only what the source fuses is fused. Values come in blocks of BLOCK floats, at any alignment. */
#ifndef REINS_KERNELS_H
#define REINS_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

enum { BLOCK = 128, LANES = 16, BINS = 2048 };
#define BINS_PER_NAT 64.0F

/* How to read values: those under `cutoff` are out, and x stands for (x - origin) * scale. */
typedef struct {
    float cutoff, origin, scale;
} lens;

typedef struct {
    double of[3][LANES];
} lane_sums;

typedef struct {
    const char *name;

    /* Writes each block's greatest value. Returns false if there may be a NaN or +INFINITY. */
    bool (*maxima)(const float *values, int32_t blocks, float *maxima);

    /* How many values are at least `low`. */
    int32_t (*count)(const float *values, int32_t blocks, float low);

    /* Writes, in order, `base` plus the index of each value from `low` to `high`, and counts them.
     */
    int32_t (*select)(const float *values, int32_t blocks, float low, float high, int32_t base,
                      int32_t *indices);

    /* With d for a value as the lens shows it, each adds one block to the sums of: */
    void (*moments)(const float *block, const lens *view, lane_sums *sums); /* 1, d, d² */
    void (*mass)(const float *block, const lens *view, lane_sums *sums);    /* e^d, d e^d */

    /* Adds each e^d of one block to the bin of its distance from `centre`, as bin_of gives it. */
    void (*histogram)(const float *block, const lens *view, float centre, double bins[BINS]);

    /* Writes adaptive-p's logit for each value of one block, whose probability is e^d / total. */
    void (*aim)(const float *block, const lens *view, float total, float target, float *out);

    /* Sorts a few distinct keys. It may read up to 7 past them. */
    void (*sort)(const uint64_t *keys, int32_t size, uint64_t *sorted);

    /* For the draw: writes each d plus a ceiling on the noise from random_at(key, its index), or
     * -INFINITY for a value that is out. */
    void (*ceilings)(const float *values, int32_t blocks, const lens *view, uint64_t key,
                     float *out);
} kernels;

/* At least -ln(u / 2^width), given the bits of the float u. Read as an integer, they are a
 * logarithm that is never too large. The last term covers rounding. */
#define NOISE_CEILING(bits, width) ((127 + (width) - (bits) * 0x1p-23F) * 0.69314718F + 0.001F)

static inline int32_t bin_of(float value, float centre, float scale) {
    float distance = __builtin_fabsf(value - centre) * (scale * BINS_PER_NAT);
    return distance < BINS - 1 ? (int32_t)distance : BINS - 1;
}

/* The tables that this processor can run, fastest first. NULL past the last. */
const kernels *kernels_available(int rank);

extern const kernels kernels_avx512, kernels_avx2, kernels_neon, kernels_portable;

#endif
