// Takes the place of locks/own/waiter.h in the preloaded library.
#pragma once

#include "host/native/preload/fast_path.h"

ALWAYS_INLINE struct waiter *own_waiter(void)
{
    return &preload_self.waiter;
}

// Here every wait is a call: see ../wait.h.
ALWAYS_INLINE enum manner own_waiter_manner(void)
{
    return preload_self.waiter.manner == BY_POLICY_WITH_WAKES ? BY_POLICY_WITH_WAKES : BY_POLICY;
}
