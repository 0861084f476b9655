/* A random order of the numbers below a count, in constant memory. */
#pragma once

#include "common/base/rng.h"

struct shuffle {
    uint64_t count, key;
    unsigned half_bits;
};

/* The count is at most 2^62. */
static inline struct shuffle shuffle_make(uint64_t count, struct rng *rng)
{
    struct shuffle shuffle = {count, rng_next(rng), 1};
    while (count > (uint64_t)1 << 2 * shuffle.half_bits)
        shuffle.half_bits++;
    return shuffle;
}

/* A Feistel network permutes a power of four; repeating it until the result is in range permutes
 * the range. */
static inline uint64_t shuffle_at(const struct shuffle *shuffle, uint64_t index)
{
    uint64_t mask = ((uint64_t)1 << shuffle->half_bits) - 1;
    do {
        uint64_t high = index >> shuffle->half_bits, low = index & mask;
        for (uint64_t round = 0; round < 4; round++) {
            struct rng mixer = {shuffle->key + 4 * low + round};
            uint64_t mixed = high ^ (rng_next(&mixer) & mask);
            high = low;
            low = mixed;
        }
        index = high << shuffle->half_bits | low;
    } while (index >= shuffle->count);
    return index;
}
