/* Counter-based randomness. There is no generator to restore after a rewind: every draw is a hash
 * of the seed, the generated prefix, the attempt at that prefix and the draw's purpose.
 *
 * These functions decide what text a seed gives, so a change here changes users' results. */
#ifndef REINS_RANDOM_H
#define REINS_RANDOM_H

#include <stdint.h>

typedef enum {
    PURPOSE_GROUP_FIRST,
    PURPOSE_GROUP_SECOND,
    PURPOSE_TOKEN_NOISE,
    PURPOSE_XTC
} random_purpose;

/* Output number `counter` of the SplitMix64 stream that starts at `key`. */
static inline uint64_t random_at(uint64_t key, uint64_t counter) {
    uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15U;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31);
}

/* The key of the empty prefix, and of a prefix with one more token. Keying by prefix and not by
 * position keeps the noise that produced a banned phrase from pulling the retry toward it. */
static inline uint64_t random_root(uint64_t seed) {
    return random_at(0, seed);
}

static inline uint64_t random_extend(uint64_t prefix, int32_t token) {
    return random_at(prefix, (uint32_t)token);
}

/* The key of all draws in one attempt. Its counters lie beyond those that tokens use. */
static inline uint64_t random_attempt(uint64_t prefix, int32_t attempt) {
    return random_at(prefix, ((uint64_t)1 << 32) + (uint32_t)attempt);
}

/* Uniform, strictly between 0 and 1. */
static inline double random_unit(uint64_t bits) {
    return ((double)(int64_t)(bits >> 12) + 0.5) * 0x1p-52;
}

#endif
