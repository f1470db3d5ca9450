// No lock at all, to measure the loop itself.
#include "locks/define.h"

struct lock {
    char unused;
};

struct context {
    char unused;
};

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock, (void)me, (void)self;
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock, (void)me, (void)self;
}

DEFINE_LOCK(.name = "none", .help = "No lock, and private data: the cost of the loop itself",
            .unprotected = true);
