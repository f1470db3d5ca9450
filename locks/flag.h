// A lock in one word, which the test-and-set family shares.
#pragma once

#include "locks/wait.h"

enum { FLAG_FREE, FLAG_HELD };

// Pairs with the store in flag_give.
ALWAYS_INLINE bool flag_try(word_t *flag)
{
    return word_swap(flag, FLAG_HELD, ACQUIRE) == FLAG_FREE;
}

ALWAYS_INLINE void flag_give(word_t *flag, struct waiter *self)
{
    word_store(flag, FLAG_FREE, RELEASE);
    wake(self, flag);
}
