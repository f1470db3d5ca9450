// The partitioned ticket lock: see partitioned.h.
#include "locks/partitioned.h"
#include "locks/define.h"

struct lock {
    OWN_LINE word_t next;
    OWN_LINE struct partitions partitions;
};

struct context {
    struct partitions partitions;
    uint64_t ticket;
};

static const struct tunable tunables[] = {
    {"grant_slots", TUNABLE_COUNT, 16, 1, 16384,
     "The lines that waiters are spread over, rounded up to a power of two"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    return partitions_init(&lock->partitions, &lock->next, setup->tunables[0], setup);
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    (void)setup, (void)thread;
    me->partitions = lock->partitions;
    return true;
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    me->ticket = partitions_take(me->partitions, &lock->next, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock;
    partitions_pass(me->partitions, me->ticket, self);
}

DEFINE_LOCK(.name = "partitioned", .help = "Dice's partitioned ticket lock", .tunables = tunables,
            .fifo = true, .init = init, .join = join);
