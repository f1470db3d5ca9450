// The hierarchical ticket lock of T. David, R. Guerraoui and V. Trigonakis,
// "Everything You Always Wanted to Know About Synchronization but Were Afraid to
// Ask", 2013. A node's tickets count down. Whoever finds none left leads the next
// batch: it issues `batch_limit` more, and queues for the global ticket lock on
// behalf of all. The batch ends with the last ticket that was drawn. At both
// levels, all but the next in line back off in proportion to their place.
//
// Departures: between batches `serving` has a value of its own, which keeps the
// lock right when a node has more threads than a batch has tickets. Threads that
// come while the leader waits to issue tickets watch the counter, instead of
// drawing again after a delay, since a policy can sleep only on a word that stays
// still. The default batch is the cohort locks' 64, not 128.
#include "locks/cohort.h"
#include "locks/define.h"

#define LEADER (-1)
#define NO_BATCH 0
// For each thread ahead. At 2.5 GHz, these are the original's 512 and 256 cycles.
#define LOCAL_UNITS 4
#define GLOBAL_UNITS 2

struct local {
    OWN_LINE word_t left; // tickets, as a signed number
    word_t serving;       // the ticket plus one, or NO_BATCH
};

struct lock {
    struct tickets global;
    OWN_LINE void **locals; // by node
};

struct context {
    struct local *local;
    uint64_t limit, unit_ticks, ticket;
};

static const struct tunable tunables[] = {BATCH_LIMIT_TUNABLE, BACKOFF_UNIT_TUNABLE, {0}};

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    if (!thread)
        tickets_init(&lock->global);
    me->limit = setup->tunables[0];
    me->unit_ticks = setup->tunables[1];
    me->local =
        group_share(&lock->locals, setup->node_of[thread], sizeof *me->local, setup, thread);
    return me->local;
}

// Pairs with the store that issues tickets, and the exchange that takes them back.
ALWAYS_INLINE int64_t draw(struct local *local)
{
    return (int64_t)word_add(&local->left, UINT64_MAX, ACQUIRE) - 1;
}

static OUT_OF_LINE int64_t draw_again(struct local *local, struct waiter *self)
{
    int64_t ticket;
    do {
        uint64_t left = word_load(&local->left, RELAXED);
        while ((int64_t)left < 0)
            left = wait_toward(self, &local->left, left, BIT(63), 0, PLACE_UNKNOWN);
    } while ((ticket = draw(local)) < LEADER);
    return ticket;
}

ALWAYS_INLINE void wait_in_place(const word_t *serving, uint64_t seen, uint64_t place,
                                 uint64_t ticks_each, struct waiter *self)
{
    if (place > 1)
        back_off(self, place * ticks_each);
    wait_once(self, serving, seen, place);
}

ALWAYS_INLINE void wait_locally(const struct context *me, struct waiter *self)
{
    const word_t *serving = &me->local->serving;
    // Pairs with the store in release.
    for (uint64_t seen; (seen = word_load(serving, ACQUIRE)) != me->ticket + 1;)
        wait_in_place(serving, seen, seen - (me->ticket + 1), LOCAL_UNITS * me->unit_ticks, self);
}

ALWAYS_INLINE void take_global(struct tickets *global, uint64_t unit_ticks, struct waiter *self)
{
    uint64_t ticket = word_add(&global->next, 1, RELAXED);
    // Pairs with the store in tickets_pass.
    for (uint64_t seen; unlikely((seen = word_load(&global->serving, ACQUIRE)) != ticket);)
        wait_in_place(&global->serving, seen, ticket - seen, GLOBAL_UNITS * unit_ticks, self);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    struct local *local = me->local;
    int64_t ticket = draw(local);
    if (unlikely(ticket < LEADER))
        ticket = draw_again(local, self);
    if (unlikely(ticket != LEADER)) {
        me->ticket = ticket;
        wait_locally(me, self);
        return;
    }
    // Pairs with the store in release.
    for (uint64_t seen = word_load(&local->serving, ACQUIRE); unlikely(seen != NO_BATCH);)
        seen = wait_toward(self, &local->serving, seen, WHOLE_WORD, NO_BATCH, PLACE_UNKNOWN);
    me->ticket = me->limit;
    word_store(&local->serving, me->ticket + 1, RELAXED);
    word_store(&local->left, me->ticket, RELEASE);
    wake(self, &local->left);
    take_global(&lock->global, me->unit_ticks, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    struct local *local = me->local;
    // If nobody drew after us, the rest of the tickets are taken back.
    bool last = !me->ticket || word_cas(&local->left, me->ticket, 0, RELEASE) == me->ticket;
    word_store(&local->serving, last ? NO_BATCH : me->ticket, RELEASE);
    wake(self, &local->serving);
    if (last)
        tickets_pass(&lock->global, word_load(&lock->global.serving, RELAXED), self);
}

DEFINE_LOCK(.name = "hticket", .help = "Hierarchical ticket lock", .tunables = tunables,
            .numa = true, .join = join);
