// What lies behind barebench_wait and barebench_wake. A build with own code includes it once.
//
// The policies watch whole words, so a narrower object is waited for through the word around it.
#pragma once

#include "locks/own/waiter.h"
#include "platform/unseen.h"

ALWAYS_INLINE word_t *word_around(const volatile void *address)
{
    return (word_t *)((uintptr_t)address / sizeof(word_t) * sizeof(word_t));
}

// At its own width, since a wider load would have to wait for a recent store to reach the cache.
ALWAYS_INLINE uint64_t load_part(const volatile void *address, unsigned bytes)
{
    return bytes == 1   ? __atomic_load_n((const volatile uint8_t *)address, __ATOMIC_ACQUIRE)
           : bytes == 2 ? __atomic_load_n((const volatile uint16_t *)address, __ATOMIC_ACQUIRE)
           : bytes == 4 ? __atomic_load_n((const volatile uint32_t *)address, __ATOMIC_ACQUIRE)
                        : __atomic_load_n((const volatile uint64_t *)address, __ATOMIC_ACQUIRE);
}

ALWAYS_INLINE uint64_t part_of(uint64_t whole, const volatile void *address, unsigned bytes)
{
    unsigned low = bytes == sizeof whole ? 0 : 8 * ((uintptr_t)address % sizeof whole);
    return bits(whole >> low, 8 * bytes - 1, 0);
}

static OUT_OF_LINE void wait_for_part(const volatile void *address, unsigned bytes, uint64_t seen)
{
    struct waiter *self = own_waiter();
    const word_t *word = word_around(address);
    uint64_t whole = word_load(word, ACQUIRE);
    while (part_of(whole, address, bytes) == seen)
        whole = wait_for_change(self, word, whole, PLACE_UNKNOWN);
}

// Inline, as the built-in locks have it.
ALWAYS_INLINE void pause_for_part(const volatile void *address, unsigned bytes, uint64_t seen)
{
    const word_t *word = word_around(address);
    uint64_t turns = 0;
    for (uint64_t whole; part_of(whole = word_load(word, ACQUIRE), address, bytes) == seen; turns++)
        cpu_spin(word, whole, RELAX_PAUSE);
    if (unlikely(turns >= TURNS_IN_A_LONG_WAIT))
        waiter_count_spin(own_waiter(), turns);
}

// No policy can watch two words. The kernel's report of the crash names this function.
static OUT_OF_LINE _Noreturn void barebench_wait_on_object_across_8_byte_boundary(void)
{
    __builtin_trap();
}

static OUT_OF_LINE void wake_word(const word_t *word)
{
    wake(own_waiter(), word);
}

__attribute__((always_inline)) void barebench_wait_on(const volatile void *address, unsigned bytes,
                                                      uint64_t seen)
{
    seen = bits(seen, 8 * bytes - 1, 0);
    if (likely(load_part(address, bytes) != seen))
        return;
    if (unlikely((uintptr_t)address % sizeof(word_t) + bytes > sizeof(word_t)))
        barebench_wait_on_object_across_8_byte_boundary();
    if (likely(own_waiter_manner() == ONLY_PAUSES))
        pause_for_part(address, bytes, seen);
    else
        wait_for_part(address, bytes, seen);
}

__attribute__((always_inline)) void barebench_wake_at(const volatile void *address)
{
    word_note_write(word_around(address));
    if (unlikely(own_waiter_manner() == BY_POLICY_WITH_WAKES))
        wake_word(word_around(address));
}
