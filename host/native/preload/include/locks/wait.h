// Takes the place of locks/wait.h in the preloaded library. A program calls its mutex anew for each
// acquisition, so a lock would save registers each time for waits that it seldom makes. Here the
// usual waits and wakes save them themselves.
#pragma once

#include_next "locks/wait.h"

// `function` is one of keeping.c, which changes no general register but its result.
#define PRELOAD_CALL(function, word, a, b) \
    ({ \
        uint64_t preload_result; \
        __asm__ volatile("call " #function \
                         : "=a"(preload_result) \
                         : "D"(word), "S"((uint64_t)(a)), "d"((uint64_t)(b)) \
                         : "memory", "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", \
                           "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", \
                           "xmm15"); \
        preload_result; \
    })

// A thread has one waiter, so it is not passed on.
ALWAYS_INLINE uint64_t preload_wait_for_change(struct waiter *self, const word_t *word,
                                               uint64_t seen, uint64_t place)
{
    (void)self;
    return PRELOAD_CALL(keeping_wait, word, seen, place);
}

ALWAYS_INLINE uint64_t preload_wait_while(struct waiter *self, const word_t *word, uint64_t seen,
                                          uint64_t place)
{
    uint64_t value = word_load(word, ACQUIRE);
    return likely(value != seen) ? value : preload_wait_for_change(self, word, seen, place);
}

ALWAYS_INLINE uint64_t preload_wait_briefly(struct waiter *self, const word_t *word, uint64_t seen)
{
    (void)self;
    uint64_t value = word_load(word, ACQUIRE);
    return value != seen ? value : PRELOAD_CALL(keeping_spin, word, seen, seen);
}

ALWAYS_INLINE void preload_wake_some(struct waiter *self, const word_t *word, unsigned most)
{
    if (unlikely(self->manner == BY_POLICY_WITH_WAKES))
        PRELOAD_CALL(keeping_wake, word, most, most);
}

#define wait_for_change(...) preload_wait_for_change(__VA_ARGS__)
#define wait_toward(self, word, seen, mask, wanted, place) wait_for_change(self, word, seen, place)
#define wait_while(...) preload_wait_while(__VA_ARGS__)
#define wait_briefly(...) preload_wait_briefly(__VA_ARGS__)
#define wake_some(...) preload_wake_some(__VA_ARGS__)
#define wake(self, word) preload_wake_some(self, word, WAKE_ALL)
