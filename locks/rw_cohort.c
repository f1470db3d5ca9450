// C-RW-WP, from I. Calciu, D. Dice, Y. Lev, V. Luchangco, V. Marathe and N. Shavit, "NUMA-Aware
// Reader-Writer Locks", 2013. Writers take a cohort lock, and then wait until every node's readers
// have left. Readers count themselves on their own node, and step back while the cohort lock is
// held or wanted. One that has waited for too long bars further writers until it is in.
//
// Departure: the cohort lock is C-TKT-TKT, whose every global release changes the same word. So a
// reader can wait by the policy.
#include "locks/cohort.h"
#include "locks/define.h"

// One for each node.
struct indicator {
    OWN_LINE word_t arrived;
    word_t departed;
};

struct lock {
    struct tickets global;
    OWN_LINE word_t impatient;             // readers
    OWN_LINE void **cohorts, **indicators; // by node; NULL for one without threads
    unsigned nodes;
};

struct context {
    struct cohort_member local;
    struct indicator *indicator;
    uint64_t patience_ticks;
};

static const struct tunable tunables[] = {
    BATCH_LIMIT_TUNABLE,
    {"reader_patience", TUNABLE_TIME, 20000, 0, 1000000000,
     "How long a reader lets writers go first, before it bars new ones"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    tickets_init(&lock->global);
    lock->nodes = setup->nodes;
    return true;
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    me->patience_ticks = setup->tunables[1];
    me->indicator = group_share(&lock->indicators, setup->node_of[thread], sizeof *me->indicator,
                                setup, thread);
    if (!me->indicator)
        return false;
    me->indicator->arrived.value = me->indicator->departed.value = COUNTER_START;
    return ticket_cohort_join(&me->local, &lock->cohorts, setup, thread);
}

ALWAYS_INLINE void await_empty(const struct indicator *indicator, struct waiter *self)
{
    // Pairs with the add in depart. Read in this order, equal counts were equal at one moment.
    uint64_t departed = word_load(&indicator->departed, ACQUIRE);
    while (unlikely(word_load(&indicator->arrived, SEQ_CST) != departed))
        departed = wait_for_change(self, &indicator->departed, departed, 1);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    uint64_t impatient = word_load(&lock->impatient, RELAXED);
    while (unlikely(impatient))
        impatient = wait_toward(self, &lock->impatient, impatient, WHOLE_WORD, 0, PLACE_UNKNOWN);
    ticket_cohort_take(&lock->global, &me->local, self);
    for (unsigned node = 0; node < lock->nodes; node++)
        if (lock->indicators[node])
            await_empty(lock->indicators[node], self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    ticket_cohort_give(&lock->global, &me->local, self);
}

// If so, *serving is bound to change.
ALWAYS_INLINE bool has_writers(const struct lock *lock, uint64_t *serving)
{
    // Pairs with the store in tickets_pass.
    *serving = word_load(&lock->global.serving, ACQUIRE);
    return word_load(&lock->global.next, SEQ_CST) != *serving;
}

ALWAYS_INLINE void depart(struct indicator *indicator, struct waiter *self)
{
    word_add(&indicator->departed, 1, RELEASE);
    wake(self, &indicator->departed);
}

// A writer draws its global ticket before it reads the counts, so one of the two sees the other.
ALWAYS_INLINE bool try_reading(struct lock *lock, struct indicator *indicator, struct waiter *self)
{
    uint64_t serving;
    word_add(&indicator->arrived, 1, SEQ_CST);
    if (likely(!has_writers(lock, &serving)))
        return true;
    depart(indicator, self);
    return false;
}

static OUT_OF_LINE void contend(struct lock *lock, struct indicator *indicator,
                                uint64_t patience_ticks, struct waiter *self)
{
    uint64_t start = cpu_tsc(), serving;
    bool impatient = false;
    do {
        while (has_writers(lock, &serving)) {
            if (!impatient && (impatient = cpu_tsc() - start >= patience_ticks))
                word_add(&lock->impatient, 1, RELAXED);
            wait_once(self, &lock->global.serving, serving, PLACE_UNKNOWN);
        }
    } while (!try_reading(lock, indicator, self));
    if (impatient && word_add(&lock->impatient, UINT64_MAX, RELAXED) == 1)
        wake(self, &lock->impatient);
}

ALWAYS_INLINE void read_acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    if (unlikely(!try_reading(lock, me->indicator, self)))
        contend(lock, me->indicator, me->patience_ticks, self);
}

ALWAYS_INLINE void read_release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)lock;
    depart(me->indicator, self);
}

DEFINE_READER_WRITER_LOCK(.name = "rw-cohort",
                          .help = "Cohort lock for writers, and a count of readers on each node",
                          .tunables = tunables, .numa = true, .init = init, .join = join);
