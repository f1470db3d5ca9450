// The third mutex of U. Drepper, "Futexes Are Tricky", 2004, which is also
// glibc's default. A thread that fails marks the word and blocks, and only a
// release that finds the mark wakes anyone.
//
// Departure: a thread that comes too late to park waits for `retry_after`. Under
// glibc the failed system call keeps it off the lock's line; here there is none.
#pragma once

#include "locks/wait.h"

enum { MUTEX_FREE, MUTEX_HELD, MUTEX_CONTENDED };

#define RETRY_AFTER_TUNABLE \
    { \
        "retry_after", TUNABLE_TIME, 200, 0, 1000000000, \
            "Under `spin` and `pause`, the delay of a thread that came too late to park" \
    }

// Returns what the word was: MUTEX_FREE on success. Pairs with the swap in futex_mutex_give.
ALWAYS_INLINE uint64_t futex_mutex_try(word_t *word)
{
    return word_cas(word, MUTEX_FREE, MUTEX_HELD, ACQUIRE);
}

ALWAYS_INLINE void futex_mutex_wait(word_t *word, uint64_t retry_ticks, struct waiter *self)
{
    if (!block(self, word, MUTEX_CONTENDED) && retry_ticks)
        back_off(self, retry_ticks);
}

static OUT_OF_LINE void futex_mutex_block(word_t *word, uint64_t seen, uint64_t retry_ticks,
                                          struct waiter *self)
{
    if (seen == MUTEX_CONTENDED)
        futex_mutex_wait(word, retry_ticks, self);
    // A woken thread cannot know that it was the last, so it leaves the mark.
    while (word_swap(word, MUTEX_CONTENDED, ACQUIRE) != MUTEX_FREE)
        futex_mutex_wait(word, retry_ticks, self);
}

ALWAYS_INLINE void futex_mutex_give(word_t *word, struct waiter *self)
{
    if (unlikely(word_swap(word, MUTEX_FREE, RELEASE) == MUTEX_CONTENDED))
        unblock(self, word, 1);
}
