// The MCS queue, which other locks build on too. J. Mellor-Crummey and M. Scott,
// "Algorithms for Scalable Synchronization on Shared-Memory Multiprocessors",
// 1991. A thread waits on its own node, and its predecessor writes there.
#pragma once

#include "locks/lock.h"

enum { MCS_WAITING, MCS_GRANTED };

struct mcs_node {
    OWN_LINE word_t next;
    word_t grant;
};

// Joins the queue. Returns the node ahead, or NULL if the queue was empty.
ALWAYS_INLINE struct mcs_node *mcs_enqueue(word_t *tail, struct mcs_node *node)
{
    word_store(&node->next, 0, RELAXED);
    // Releases the store above to our successor; acquires mcs_successor's exchange.
    return (struct mcs_node *)word_swap(tail, (uintptr_t)node, ACQ_REL);
}

// Links the node behind `ahead`, and returns the value that it is granted with.
ALWAYS_INLINE uint64_t mcs_wait(struct mcs_node *ahead, struct mcs_node *node, struct waiter *self)
{
    word_store(&node->grant, MCS_WAITING, RELAXED);
    // RELEASE, so that the grant cannot be overwritten by the store above.
    word_store(&ahead->next, (uintptr_t)node, RELEASE);
    return wait_while(self, &node->grant, MCS_WAITING, PLACE_UNKNOWN);
}

// The next node; or NULL, and then the queue has been emptied.
ALWAYS_INLINE struct mcs_node *mcs_successor(word_t *tail, struct mcs_node *node,
                                             struct waiter *self)
{
    uint64_t next = word_load(&node->next, ACQUIRE);
    if (likely(!next)) {
        if (likely(word_cas(tail, (uintptr_t)node, 0, RELEASE) == (uintptr_t)node))
            return NULL;
        // Someone has swapped the tail, and is about to link.
        next = wait_briefly(self, &node->next, 0);
    }
    return (struct mcs_node *)next;
}

// Pairs with the wait in mcs_wait. `grant` is anything but MCS_WAITING.
ALWAYS_INLINE void mcs_grant(struct mcs_node *next, uint64_t grant, struct waiter *self)
{
    word_store(&next->grant, grant, RELEASE);
    wake(self, &next->grant);
}
