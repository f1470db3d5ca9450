// Test-and-set. T. Anderson, "The Performance of Spin Lock Alternatives for
// Shared-Memory Multiprocessors", 1990. Every try is a write.
#include "locks/define.h"
#include "locks/flag.h"

struct lock {
    OWN_LINE word_t flag;
};

struct context {
    char unused;
};

static OUT_OF_LINE void contend(struct lock *lock, struct waiter *self)
{
    do
        wait_once(self, &lock->flag, FLAG_HELD, PLACE_UNKNOWN);
    while (!flag_try(&lock->flag));
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    if (unlikely(!flag_try(&lock->flag)))
        contend(lock, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    flag_give(&lock->flag, self);
}

DEFINE_LOCK(.name = "tas", .help = "Test-and-set");
