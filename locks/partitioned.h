// The partitioned ticket lock's counters, which a cohort lock builds on too.
// D. Dice, "Brief Announcement: A Partitioned Ticket Lock", 2011. Tickets are
// granted through several slots in turn, so a release disturbs few waiters.
#pragma once

#include "locks/lock.h"

struct grant_slot {
    OWN_LINE word_t ticket; // the last one granted here
};

// It never changes, so each thread keeps a copy.
struct partitions {
    struct grant_slot *slots;
    uint64_t mask; // the slots are a power of two, so that the ticket's wrap skips none
};

static inline bool partitions_init(struct partitions *partitions, word_t *next, uint64_t slots,
                                   const struct lock_setup *setup)
{
    while (partitions->mask + 1 < slots)
        partitions->mask = 2 * partitions->mask + 1;
    partitions->slots =
        lock_alloc(setup, NEAR_LOCK, (partitions->mask + 1) * sizeof(struct grant_slot));
    // This grants the first ticket, and in the other slots matches none.
    for (uint64_t slot = 0; partitions->slots && slot <= partitions->mask; slot++)
        partitions->slots[slot].ticket.value = COUNTER_START;
    next->value = COUNTER_START;
    return partitions->slots;
}

// Returns the ticket once it is granted.
ALWAYS_INLINE uint64_t partitions_take(struct partitions partitions, word_t *next,
                                       struct waiter *self)
{
    uint64_t ticket = word_add(next, 1, RELAXED);
    const word_t *slot = &partitions.slots[ticket & partitions.mask].ticket;
    // Pairs with the store in partitions_pass.
    uint64_t granted = word_load(slot, ACQUIRE);
    while (unlikely(granted != ticket))
        granted = wait_toward(self, slot, granted, WHOLE_WORD, ticket, PLACE_UNKNOWN);
    return ticket;
}

ALWAYS_INLINE void partitions_pass(struct partitions partitions, uint64_t ticket,
                                   struct waiter *self)
{
    word_t *slot = &partitions.slots[(ticket + 1) & partitions.mask].ticket;
    word_store(slot, ticket + 1, RELEASE);
    wake(self, slot);
}
