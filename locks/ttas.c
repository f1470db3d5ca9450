// Test-and-test-and-set. L. Rudolph and Z. Segall, "Dynamic Decentralized Cache
// Schemes for MIMD Parallel Processors", 1984. After a failed try a thread only
// reads, from its own cache, until the lock looks free.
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
        wait_while(self, &lock->flag, FLAG_HELD, PLACE_UNKNOWN);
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

DEFINE_LOCK(.name = "ttas", .help = "Test-and-test-and-set");
