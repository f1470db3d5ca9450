// A word as a set of bits that several processors change.
#pragma once

#include "platform/ops.h"

// Each returns false, without a store, if the word was already as asked.

static inline bool bits_set(word_t *word, uint64_t mask)
{
    for (uint64_t old = word_load(word, SEQ_CST), found; ~old & mask; old = found)
        if ((found = word_cas(word, old, old | mask, SEQ_CST)) == old)
            return true;
    return false;
}

static inline bool bits_clear(word_t *word, uint64_t mask)
{
    for (uint64_t old = word_load(word, SEQ_CST), found; old & mask; old = found)
        if ((found = word_cas(word, old, old & ~mask, SEQ_CST)) == old)
            return true;
    return false;
}
