/* Seeded random numbers (SplitMix64): the same on every machine, so that a seed names a run. */
#pragma once

#include <stdint.h>

struct rng {
    uint64_t state; /* the seed; any value will do */
};

static inline uint64_t rng_next(struct rng *rng)
{
    uint64_t bits = rng->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* In [0, bound). */
static inline uint64_t rng_below(struct rng *rng, uint64_t bound)
{
    return (uint64_t)((unsigned __int128)rng_next(rng) * bound >> 64);
}

/* In [0, 1). */
static inline double rng_unit(struct rng *rng)
{
    return (double)(rng_next(rng) >> 11) * 0x1p-53;
}
