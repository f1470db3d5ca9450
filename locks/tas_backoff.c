// Test-and-set with exponential back-off. T. Anderson, "The Performance of Spin
// Lock Alternatives for Shared-Memory Multiprocessors", 1990.
#include "locks/define.h"
#include "locks/flag.h"

struct lock {
    OWN_LINE word_t flag;
};

struct context {
    uint64_t min_ticks, max_ticks;
};

static const struct tunable tunables[] = {
    {"backoff_min", TUNABLE_TIME, 100, 1, 1000000000, "The first delay after a failed try"},
    {"backoff_max", TUNABLE_TIME, 25600, 1, 1000000000, "The delay doubles up to this"},
    {0},
};

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    (void)lock, (void)thread;
    me->max_ticks = setup->tunables[1];
    me->min_ticks = MIN(setup->tunables[0], me->max_ticks);
    return true;
}

static OUT_OF_LINE void contend(struct lock *lock, struct context me, struct waiter *self)
{
    uint64_t ticks = me.min_ticks;
    do {
        back_off(self, ticks);
        ticks = MIN(2 * ticks, me.max_ticks);
        // A policy that sleeps does so here, until the holder lets go.
        wait_once(self, &lock->flag, FLAG_HELD, PLACE_UNKNOWN);
    } while (!flag_try(&lock->flag));
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    if (unlikely(!flag_try(&lock->flag)))
        contend(lock, *me, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    flag_give(&lock->flag, self);
}

DEFINE_LOCK(.name = "tas-backoff", .help = "Test-and-set with exponential back-off",
            .tunables = tunables, .join = join);
