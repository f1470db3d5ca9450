// More ways with an MCS queue, for the locks that reorder or nest one.
#pragma once

#include "locks/mcs.h"

// For a union with struct mcs_node: what follows this shares the node's line.
#define AFTER_MCS_NODE word_t mcs_words[2]

// The node behind this one, if it has linked itself. Pairs with the store in mcs_wait.
ALWAYS_INLINE void *mcs_next(const struct mcs_node *node)
{
    return (void *)word_load(&node->next, ACQUIRE);
}

// Only the holder may relink, and only a node that is not the tail.
ALWAYS_INLINE void mcs_relink(struct mcs_node *node, const void *next)
{
    word_store(&node->next, (uintptr_t)next, RELAXED);
}

// The plain MCS release.
ALWAYS_INLINE void mcs_leave(word_t *tail, struct mcs_node *node, struct waiter *self)
{
    struct mcs_node *next = mcs_successor(tail, node, self);
    if (unlikely(next))
        mcs_grant(next, MCS_GRANTED, self);
}

// Ends the queue with `last` in place of the holder's node. False if another
// thread has arrived: it has then linked itself behind the holder.
ALWAYS_INLINE bool mcs_replace_tail(word_t *tail, struct mcs_node *node, struct mcs_node *last,
                                    struct waiter *self)
{
    // Releases last's empty link to the next arrival, or the lock if `last` is NULL.
    if (word_cas(tail, (uintptr_t)node, (uintptr_t)last, RELEASE) == (uintptr_t)node)
        return true;
    wait_briefly(self, &node->next, 0);
    return false;
}
