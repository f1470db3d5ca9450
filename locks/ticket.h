// The ticket lock's counters, which other locks build on too. J. Mellor-Crummey
// and M. Scott, "Algorithms for Scalable Synchronization on Shared-Memory
// Multiprocessors", 1991.
#pragma once

#include "locks/lock.h"

// Both lie in one line, as in the paper: an uncontended thread then misses once.
struct tickets {
    OWN_LINE word_t next;
    word_t serving;
};

static inline void tickets_init(struct tickets *tickets)
{
    tickets->next.value = tickets->serving.value = COUNTER_START;
}

// Returns the ticket once it is served.
ALWAYS_INLINE uint64_t tickets_take(struct tickets *tickets, struct waiter *self)
{
    uint64_t ticket = word_add(&tickets->next, 1, RELAXED);
    // Pairs with the store in tickets_pass.
    uint64_t serving = word_load(&tickets->serving, ACQUIRE);
    while (unlikely(serving != ticket))
        serving =
            wait_toward(self, &tickets->serving, serving, WHOLE_WORD, ticket, ticket - serving);
    return ticket;
}

ALWAYS_INLINE void tickets_pass(struct tickets *tickets, uint64_t ticket, struct waiter *self)
{
    word_store(&tickets->serving, ticket + 1, RELEASE);
    wake(self, &tickets->serving);
}

#define BACKOFF_UNIT_TUNABLE \
    { \
        "backoff_unit", TUNABLE_TIME, 50, 1, 1000000000, "The delay for each thread ahead" \
    }
