// D. Dice and A. Kogan, "TWA - Ticket Locks Augmented with a Waiting Array",
// 2019. Only the threads nearest their turn watch the ticket lock itself. The
// others each watch a word of an array, which a release bumps once the lock is
// on its way. One array serves all locks.
#include "locks/define.h"

#define ARRAY_WORDS 4096
#define TICKET_STRIDE 127 // puts neighbouring tickets on different lines

// As in the authors' code, an arrival does not disturb the line that the next in turn watches.
struct lock {
    OWN_LINE word_t next;
    OWN_LINE word_t serving;
    OWN_LINE word_t *array;
};

struct context {
    word_t *array;
    uint64_t near, ticket;
};

static const struct tunable tunables[] = {
    {"near_waiters", TUNABLE_COUNT, 1, 1, 10000,
     "How many waiters watch the lock itself, and not the waiting array"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    lock->next.value = lock->serving.value = COUNTER_START;
    return (lock->array = lock_alloc_common(setup, ARRAY_WORDS * sizeof(word_t)));
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    (void)thread;
    *me = (struct context){.array = lock->array, .near = setup->tunables[0]};
    return true;
}

ALWAYS_INLINE word_t *word_for(word_t *array, uint64_t ticket)
{
    return &array[ticket * TICKET_STRIDE % ARRAY_WORDS];
}

ALWAYS_INLINE void contend(const word_t *serving, uint64_t seen, struct context me,
                           struct waiter *self)
{
    const word_t *word = word_for(me.array, me.ticket);
    while (me.ticket - seen > me.near) {
        // Pairs with the add in release: a bump that we see brings its ticket along.
        uint64_t bumps = word_load(word, ACQUIRE);
        seen = word_load(serving, ACQUIRE);
        if (me.ticket - seen > me.near)
            wait_while(self, word, bumps, me.ticket - seen);
    }
    while (seen != me.ticket)
        seen = wait_toward(self, serving, seen, WHOLE_WORD, me.ticket, me.ticket - seen);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    me->ticket = word_add(&lock->next, 1, RELAXED);
    // This load, and those in contend, pair with the store in release.
    uint64_t serving = word_load(&lock->serving, ACQUIRE);
    if (unlikely(serving != me->ticket))
        contend(&lock->serving, serving, *me, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    word_store(&lock->serving, me->ticket + 1, RELEASE);
    wake(self, &lock->serving);
    word_t *word = word_for(me->array, me->ticket + 1 + me->near);
    word_add(word, 1, RELEASE);
    wake(self, word);
}

DEFINE_LOCK(.name = "twa", .help = "Ticket lock with a waiting array", .tunables = tunables,
            .fifo = true, .init = init, .join = join);
