// The nodes of the list and of the hash set.
#pragma once

#include "bench/sets/set.h"

enum { CHAIN_KEY, CHAIN_NEXT, CHAIN_WORDS };

ALWAYS_INLINE uint64_t chain_key(const struct set *set, uint64_t node)
{
    return set->cells[node * CHAIN_WORDS + CHAIN_KEY].value;
}

ALWAYS_INLINE word_t *chain_next(const struct set *set, uint64_t node)
{
    return &set->cells[node * CHAIN_WORDS + CHAIN_NEXT];
}
