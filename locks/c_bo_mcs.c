// The cohort lock C-BO-MCS: see cohort.h. The global lock is
// test-and-test-and-set with exponential back-off, and the local ones are MCS.
//
// Departure: a thread backs off only after losing a race for a lock that looked
// free. LiTL's version also backs off between reads of a lock that is held.
#include "locks/cohort.h"
#include "locks/define.h"
#include "locks/flag.h"

struct lock {
    OWN_LINE word_t flag;
    OWN_LINE void **tails; // by node
    uint64_t min_ticks, max_ticks;
};

struct context {
    word_t *tail;
    struct mcs_node *node;
    uint64_t limit;
};

static const struct tunable tunables[] = {
    BATCH_LIMIT_TUNABLE,
    {"backoff_min", TUNABLE_TIME, 100, 1, 1000000000, "The first delay after a failed try"},
    {"backoff_max", TUNABLE_TIME, 25600, 1, 1000000000, "The delay doubles up to this"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    lock->max_ticks = setup->tunables[2];
    lock->min_ticks = MIN(setup->tunables[1], lock->max_ticks);
    return true;
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    me->limit = setup->tunables[0];
    me->tail = group_share(&lock->tails, setup->node_of[thread], sizeof(word_t), setup, thread);
    me->node = lock_alloc(setup, thread, sizeof *me->node);
    return me->tail && me->node;
}

static OUT_OF_LINE void contend(struct lock *lock, struct waiter *self)
{
    for (uint64_t ticks = lock->min_ticks;; ticks = MIN(2 * ticks, lock->max_ticks)) {
        wait_while(self, &lock->flag, FLAG_HELD, PLACE_UNKNOWN);
        if (flag_try(&lock->flag))
            return;
        back_off(self, ticks);
    }
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    struct mcs_node *ahead = mcs_enqueue(me->tail, me->node);
    if (!mcs_cohort_wait(ahead, me->node, self) && unlikely(!flag_try(&lock->flag)))
        contend(lock, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    if (mcs_cohort_pass(me->node, me->limit, self))
        return;
    flag_give(&lock->flag, self);
    mcs_leave(me->tail, me->node, self);
}

DEFINE_LOCK(.name = "c-bo-mcs", .help = "Cohort lock: back-off between nodes, MCS within",
            .tunables = tunables, .numa = true, .init = init, .join = join);
