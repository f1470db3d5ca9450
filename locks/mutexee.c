// MUTEXEE, from B. Falsafi, R. Guerraoui, J. Picorel and V. Trigonakis, "Unlocking
// Energy", 2016. A futex mutex that spins for longer than a sleep would cost,
// and whose release waits a moment for a spinner to take over before it wakes
// anyone. When too many hand-overs go through a sleep all the same, it cuts both
// spins short for a while.
//
// Departures: spinners read until the lock looks free, relaxing as the policy
// does, where the original swaps between MFENCEs. The short spins last a fixed
// number of periods. There is no time-out for sleepers, an option in the paper.
#include "locks/define.h"

#define LOCKED UINT64_C(1) // the lowest byte
#define SLEEPERS BIT(8)

#define SLEPT_PER_100_SPUN_MAX 30
#define SHORT_PERIODS 8
// The paper's spins are about 8,000 and 384 cycles, or 256 and 128 when cut short.
#define LOCK_SPIN_CUT 32
#define UNLOCK_SPIN_CUT 3

struct lock {
    OWN_LINE word_t word;
    word_t short_periods; // still to come; the holder writes it
    uint64_t spun, slept; // hand-overs in this period; the lock protects them
    OWN_LINE uint64_t lock_ticks;
    uint64_t unlock_ticks, period;
};

struct context {
    char unused;
};

static const struct tunable tunables[] = {
    {"lock_spin", TUNABLE_TIME, 3000, 0, 1000000000, "How long a thread spins before it blocks"},
    {"unlock_spin", TUNABLE_TIME, 140, 0, 1000000000,
     "How long a release waits for a spinner before it wakes a sleeper"},
    {"adapt_every", TUNABLE_COUNT, 2048, 1, 1000000000,
     "Hand-overs between two choices of long or short spins"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    lock->lock_ticks = setup->tunables[0];
    lock->unlock_ticks = setup->tunables[1];
    lock->period = setup->tunables[2];
    return true;
}

// Pairs with the exchange in release and the store in hand_over.
ALWAYS_INLINE bool try_lock(struct lock *lock)
{
    return !word_swap_byte(&lock->word, LOCKED, ACQUIRE);
}

static uint64_t spin_ticks(const struct lock *lock, uint64_t ticks, unsigned cut)
{
    return word_load(&lock->short_periods, RELAXED) ? ticks / cut : ticks;
}

static bool spin(struct lock *lock, struct waiter *self)
{
    uint64_t now = cpu_tsc(), deadline = now + spin_ticks(lock, lock->lock_ticks, LOCK_SPIN_CUT);
    for (; now < deadline; now = cpu_tsc()) {
        uint64_t seen = word_load(&lock->word, RELAXED);
        if (seen & LOCKED)
            seen = wait_at_most(self, &lock->word, seen, deadline - now);
        if (!(seen & LOCKED) && try_lock(lock))
            return true;
    }
    return false;
}

static void count_handover(struct lock *lock, bool by_sleep)
{
    uint64_t slept = data_read(&lock->slept) + by_sleep, spun = data_read(&lock->spun) + !by_sleep;
    if (slept + spun >= lock->period) {
        uint64_t periods = word_load(&lock->short_periods, RELAXED);
        if (periods)
            periods--;
        else if (100 * slept > SLEPT_PER_100_SPUN_MAX * spun)
            periods = SHORT_PERIODS;
        word_store(&lock->short_periods, periods, RELAXED);
        slept = spun = 0;
    }
    data_write(&lock->slept, slept);
    data_write(&lock->spun, spun);
}

static OUT_OF_LINE void contend(struct lock *lock, struct waiter *self)
{
    bool slept = false;
    if (!spin(lock, self)) {
        for (; word_swap(&lock->word, LOCKED | SLEEPERS, ACQUIRE) & LOCKED; slept = true)
            block(self, &lock->word, LOCKED | SLEEPERS);
    }
    count_handover(lock, slept);
}

static OUT_OF_LINE void hand_over(struct lock *lock, struct waiter *self)
{
    uint64_t ticks = spin_ticks(lock, lock->unlock_ticks, UNLOCK_SPIN_CUT);
    word_store_byte(&lock->word, 0, RELEASE);
    // A thread that takes the lock meanwhile takes over the sleepers too.
    if (wait_at_most(self, &lock->word, SLEEPERS, ticks) == SLEEPERS &&
        word_cas(&lock->word, SLEEPERS, 0, RELAXED) == SLEEPERS)
        unblock(self, &lock->word, 1);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    if (unlikely(!try_lock(lock)))
        contend(lock, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    if (unlikely(word_cas(&lock->word, LOCKED, 0, RELEASE) != LOCKED))
        hand_over(lock, self);
}

DEFINE_LOCK(.name = "mutexee", .help = "Futex mutex tuned for energy", .tunables = tunables,
            .blocks = true, .init = init);
