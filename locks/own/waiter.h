// How barebench_wait and barebench_wake, which are given no waiter, find the calling thread's.
#pragma once

#include "locks/wait.h"

// Of the point's threads: waiter.wakes, and whether they wait by PAUSE alone in every pass.
extern bool own_waiters_wake, own_waiters_pause;

ALWAYS_INLINE struct waiter *own_waiter(void)
{
    return *thread_slot();
}

ALWAYS_INLINE bool own_waiter_wakes(void)
{
    return own_waiters_wake;
}

ALWAYS_INLINE bool own_waiter_pauses(void)
{
    return own_waiters_pause;
}
