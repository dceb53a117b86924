/* The one source of every kernel table. The file that includes it defines:
 *
 *     TABLE, NAME, TARGET    the table's symbol and name, and its functions' attributes
 *     WIDTH, vec, ivec       vectors of WIDTH floats and of WIDTH int32_t
 *     vec_max(a, b)          the greater in each lane
 *     vec_fused(a, b, c)     a * b + c, rounded once
 *     vec_greatest(a)        the greatest lane
 *     vec_at_least(a, b)     a bit for each lane where a >= b */
#include "core/random.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#define UNROLLED _Pragma("GCC unroll 32")

TARGET static inline vec load(const float *values) {
    vec loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

TARGET static inline vec splat(float value) {
    return value - (vec){0};
}

TARGET static inline vec only_where(ivec condition, vec values) {
    return (vec)(condition & (ivec)values);
}

TARGET static inline vec magnitude(vec values) {
    return (vec)((ivec)values & INT32_MAX);
}

TARGET static bool maxima(const float *values, int32_t blocks, float *out) {
    enum { AHEAD = 5 };
    /* A maximum can lose a NaN, but a sum can't. */
    vec total = {0};
    for (int32_t block = 0; block < blocks; block++, values += BLOCK) {
        /* The model has just written the row, so part of it has left the nearer caches. */
        const float *ahead = block + AHEAD < blocks ? values + (ptrdiff_t)AHEAD * BLOCK : values;
        UNROLLED for (int line = 0; line < BLOCK; line += LANES) {
            __builtin_prefetch(&ahead[line]);
        }
        vec best = splat(-INFINITY);
        vec sum = splat(-0.0F);
        UNROLLED for (int at = 0; at < BLOCK; at += 4 * WIDTH) {
            vec a = load(&values[at]);
            vec b = load(&values[at + WIDTH]);
            vec c = load(&values[at + 2 * WIDTH]);
            vec d = load(&values[at + 3 * WIDTH]);
            vec greatest = vec_max(vec_max(a, b), vec_max(c, d));
            best = at == 0 ? greatest : vec_max(best, greatest);
            sum += (a + b) + (c + d);
        }
        out[block] = vec_greatest(best);
        total += sum;
    }
    bool clean = true;
    for (int lane = 0; lane < WIDTH; lane++) {
        clean &= total[lane] < INFINITY;
    }
    return clean;
}

/* A bit for each of 64 values that is from `low` to `high`. */
TARGET static inline uint64_t between(const float *values, vec low, vec high) {
    uint64_t bits = 0;
    UNROLLED for (int at = 0; at < 64; at += WIDTH) {
        vec x = load(values + at);
        bits |= (uint64_t)(vec_at_least(x, low) & vec_at_least(high, x)) << at;
    }
    return bits;
}

TARGET static int32_t count(const float *values, int32_t blocks, float low) {
    ivec counts = {0};
    for (int32_t block = 0; block < blocks; block++, values += BLOCK) {
        UNROLLED for (int at = 0; at < BLOCK; at += WIDTH) {
            counts -= load(values + at) >= low;
        }
    }
    int32_t total = 0;
    for (int lane = 0; lane < WIDTH; lane++) {
        total += counts[lane];
    }
    return total;
}

TARGET static int32_t select_between(const float *values, int32_t blocks, float low, float high,
                                     int32_t base, int32_t *indices) {
    int32_t found = 0;
    for (int32_t at = 0; at < blocks * BLOCK; at += BLOCK) {
        uint64_t first = between(values + at, splat(low), splat(high));
        uint64_t second = between(values + at + 64, splat(low), splat(high));
        /* One loop for both halves: most blocks have a single hit, which then predicts well. */
        while (first | second) {
            uint64_t in_first = first != 0;
            indices[found++] =
                base + at + (in_first ? 0 : 64) + __builtin_ctzll(in_first ? first : second);
            first &= first - in_first;
            second &= second - (1 - in_first);
        }
    }
    return found;
}

TARGET static inline void add_lanes(double *sums, vec values) {
    typedef double wide __attribute__((vector_size(WIDTH * sizeof(double))));
    wide total;
    memcpy(&total, sums, sizeof total);
    total += __builtin_convertvector(values, wide);
    memcpy(sums, &total, sizeof total);
}

TARGET static void moments(const float *block, const lens *view, lane_sums *sums) {
    for (int lane = 0; lane < LANES; lane += WIDTH) {
        vec ones = {0};
        vec firsts = {0};
        vec seconds = {0};
        UNROLLED for (int at = 0; at < BLOCK; at += LANES) {
            vec x = load(block + at + lane);
            ivec in = x >= view->cutoff;
            vec d = only_where(in, (x - view->origin) * view->scale);
            ones += only_where(in, splat(1));
            firsts += d;
            seconds += d * d;
        }
        add_lanes(sums->of[0] + lane, ones);
        add_lanes(sums->of[1] + lane, firsts);
        add_lanes(sums->of[2] + lane, seconds);
    }
}

/* A value as the lens shows it, in powers of 2, and no lower than the normal floats go. */
TARGET static inline vec depth(vec x, const lens *view) {
    return vec_max((x - view->origin) * (view->scale * (float)M_LOG2E), splat(-120));
}

/* 2^power for a depth, to 3 parts in a million: 2^n by the exponent's bits, times the Taylor series
 * of 2^f for the remaining f from -1/2 to 1/2. */
TARGET static inline vec exponential(vec power) {
    const float rounder = 0x1.8p23F; /* adding it leaves the nearest integer in the low bits */
    vec rounded = power + rounder;
    vec f = power - (rounded - rounder);
    vec series = vec_fused(splat(1.33335581e-3F), f, splat(9.61812911e-3F));
    series = vec_fused(series, f, splat(5.55041087e-2F));
    series = vec_fused(series, f, splat(2.40226507e-1F));
    series = vec_fused(series, f, splat(6.93147181e-1F));
    series = vec_fused(series, f, splat(1));
    typedef uint32_t uvec __attribute__((vector_size(sizeof(vec))));
    return (vec)((uvec)series + ((uvec)rounded << 23));
}

TARGET static void mass(const float *block, const lens *view, lane_sums *sums) {
    for (int lane = 0; lane < LANES; lane += WIDTH) {
        vec weights = {0};
        vec depths = {0};
        UNROLLED for (int at = 0; at < BLOCK; at += LANES) {
            vec x = load(block + at + lane);
            vec power = depth(x, view);
            vec weight = only_where(x >= view->cutoff, exponential(power));
            weights += weight;
            depths = vec_fused(weight, power, depths);
        }
        add_lanes(sums->of[0] + lane, weights);
        add_lanes(sums->of[1] + lane, depths * (float)M_LN2);
    }
}

TARGET static void histogram(const float *block, const lens *view, float centre,
                             double bins[BINS]) {
    float weights[BLOCK];
    int32_t places[BLOCK];
    for (int at = 0; at < BLOCK; at += WIDTH) {
        vec x = load(block + at);
        vec weight = only_where(x >= view->cutoff, exponential(depth(x, view)));
        vec distance = magnitude(x - centre) * (view->scale * BINS_PER_NAT);
        ivec place = __builtin_convertvector(-vec_max(-distance, splat(1 - BINS)), ivec);
        memcpy(weights + at, &weight, sizeof weight);
        memcpy(places + at, &place, sizeof place);
    }
    UNROLLED for (int at = 0; at < BLOCK; at++) {
        bins[places[at]] += weights[at];
    }
}

TARGET static void aim(const float *block, const lens *view, float total, float target,
                       float *out) {
    for (int at = 0; at < BLOCK; at += WIDTH) {
        vec x = load(block + at);
        vec miss = magnitude(exponential(depth(x, view)) * (1 / total) - target) * (1 / 0.3F);
        ivec in = x >= view->cutoff;
        vec logit =
            only_where(in, 5 - 10 * miss * miss / (1 + miss)) + only_where(~in, splat(-INFINITY));
        memcpy(out + at, &logit, sizeof logit);
    }
}

/* Counting what comes before each key has no branch to mispredict. */
TARGET static void sort(const uint64_t *keys, int32_t size, uint64_t *sorted) {
    enum { KEYS = WIDTH / 2 };
    typedef uint64_t key_vec __attribute__((vector_size(sizeof(vec))));
    for (int32_t first = 0; first < size; first += KEYS) {
        key_vec own;
        key_vec places = {0};
        memcpy(&own, keys + first, sizeof own);
        for (int32_t other = 0; other < size; other++) {
            places -= (key_vec)(own > keys[other]);
        }
        for (int lane = 0; lane < KEYS && first + lane < size; lane++) {
            sorted[places[lane]] = own[lane];
        }
    }
}

TARGET static void ceilings(const float *values, int32_t blocks, const lens *view, uint64_t key,
                            float *out) {
    for (int32_t first = 0; first < blocks * BLOCK; first += BLOCK) {
        int32_t leading[BLOCK];
        for (int at = 0; at < BLOCK; at++) {
            leading[at] = (int32_t)(random_at(key, (uint64_t)first + (uint64_t)at) >> 40);
        }
        for (int at = 0; at < BLOCK; at += WIDTH) {
            ivec bits;
            memcpy(&bits, leading + at, sizeof bits);
            bits = (ivec) __builtin_convertvector(bits, vec);
            vec x = load(&values[first + at]);
            vec ceiling = (x - view->origin) * view->scale +
                          NOISE_CEILING(__builtin_convertvector(bits, vec), 24);
            ivec in = x >= view->cutoff;
            ceiling = only_where(in, ceiling) + only_where(~in, splat(-INFINITY));
            memcpy(&out[first + at], &ceiling, sizeof ceiling);
        }
    }
}

const kernels TABLE = {NAME, maxima,    count, select_between, moments,
                       mass, histogram, aim,   sort,           ceilings};
