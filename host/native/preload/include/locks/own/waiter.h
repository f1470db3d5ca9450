// Takes the place of locks/own/waiter.h in the preloaded library.
#pragma once

#include "host/native/preload/fast_path.h"

ALWAYS_INLINE struct waiter *own_waiter(void)
{
    return &preload_self.waiter;
}

ALWAYS_INLINE bool own_waiter_wakes(void)
{
    return preload_self.waiter.wakes;
}

// Here every wait is a call: see ../wait.h.
ALWAYS_INLINE bool own_waiter_pauses(void)
{
    return false;
}
