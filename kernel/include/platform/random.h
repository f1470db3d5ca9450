// Seeded random numbers: Steele, Lea and Flood's SplitMix64.
#pragma once

#include "platform/base.h"

// Scrambles a number, so that neighbouring seeds give unrelated streams.
ALWAYS_INLINE uint64_t random_mix(uint64_t value)
{
    value = (value ^ (value >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    value = (value ^ (value >> 27)) * UINT64_C(0x94D049BB133111EB);
    return value ^ (value >> 31);
}

ALWAYS_INLINE uint64_t random_next(uint64_t *state)
{
    return random_mix(*state += UINT64_C(0x9E3779B97F4A7C15));
}

// From 0 to bound - 1, without a division.
ALWAYS_INLINE uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return (uint64_t)(((unsigned __int128)random_next(state) * bound) >> 64);
}

// The seed of one of many streams that come from one seed.
static inline uint64_t random_stream(uint64_t seed, uint64_t stream)
{
    return random_mix(random_mix(seed) + stream + 1);
}
