/* Counter-based randomness (SplitMix64): a stream is a pure function of the numbers hashed into its key. */
#ifndef RECIO_BASE_RANDOM_H
#define RECIO_BASE_RANDOM_H

#include "base/common.h"

#define RANDOM_INCREMENT 0x9E3779B97F4A7C15u

struct random {
    uint64_t state;
};

static inline uint64_t random_scramble(uint64_t value)
{
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9u;
    value = (value ^ (value >> 27)) * 0x94D049BB133111EBu;
    return value ^ (value >> 31);
}

/* Not symmetric and not additive, so seed 1 of epoch 0 is unrelated to seed 0 of epoch 1. */
static inline uint64_t random_key(uint64_t key, uint64_t value)
{
    return random_scramble(random_scramble(key + RANDOM_INCREMENT) ^ value);
}

static inline uint64_t random_bits(struct random *random)
{
    return random_scramble(random->state += RANDOM_INCREMENT);
}

/* The key of a stream of its own. */
static inline uint64_t random_fork(struct random *random)
{
    return random_key(random_bits(random), 0);
}

static inline double random_between(struct random *random, double low, double high)
{
    return low + (high - low) * ((double)(random_bits(random) >> 11) * 0x1p-53);
}

/* Both ends included. */
static inline int random_up_to(struct random *random, int highest)
{
    return (int)random_between(random, 0, highest + 1.0);
}

#endif
