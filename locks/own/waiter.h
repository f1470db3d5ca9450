// How barebench_wait and barebench_wake, which are given no waiter, find the calling thread's.
#pragma once

#include "locks/wait.h"

// That of every thread of the crew, so that a plain spin need not find its waiter.
extern enum manner own_waiters_manner;

ALWAYS_INLINE struct waiter *own_waiter(void)
{
    return *thread_slot();
}

ALWAYS_INLINE enum manner own_waiter_manner(void)
{
    return own_waiters_manner;
}
