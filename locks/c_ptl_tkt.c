// The cohort lock C-PTL-TKT, from the 2015 journal version of the paper that
// cohort.h names. The global lock is a partitioned ticket lock with a slot for
// each node, and the local ones are ticket locks.
#include "locks/cohort.h"
#include "locks/define.h"
#include "locks/partitioned.h"

struct lock {
    OWN_LINE word_t next;
    OWN_LINE struct partitions global;
    void **cohorts; // by node
};

struct context {
    struct partitions global;
    struct cohort_member local;
};

static const struct tunable tunables[] = {BATCH_LIMIT_TUNABLE, {0}};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    return partitions_init(&lock->global, &lock->next, setup->nodes, setup);
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    me->global = lock->global;
    return ticket_cohort_join(&me->local, &lock->cohorts, setup, thread);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    uint64_t *global_ticket = &me->local.cohort->global_ticket;
    if (!ticket_cohort_enter(&me->local, self))
        data_write(global_ticket, partitions_take(me->global, &lock->next, self));
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock;
    struct ticket_cohort *cohort = me->local.cohort;
    if (!ticket_cohort_keeps(&me->local))
        partitions_pass(me->global, data_read(&cohort->global_ticket), self);
    tickets_pass(&cohort->tickets, me->local.ticket, self);
}

DEFINE_LOCK(.name = "c-ptl-tkt",
            .help = "Cohort lock: partitioned tickets between nodes, tickets within",
            .tunables = tunables, .numa = true, .init = init, .join = join);
