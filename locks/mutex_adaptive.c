// The mutex of futex_mutex.h, spinning first as glibc's PTHREAD_MUTEX_ADAPTIVE_NP
// does; there is no paper. A thread tries up to twice as often as it took of
// late, plus ten, and then blocks.
//
// Departure: between two tries comes a back-off of fixed length, where glibc has
// one PAUSE.
#include "locks/define.h"
#include "locks/futex_mutex.h"

#define EXTRA_TRIES 10
#define AVERAGE_OVER 8
// A PAUSE takes from about 10 to 140 cycles, by processor.
#define TICKS_BETWEEN_TRIES 64

struct lock {
    OWN_LINE word_t word;
    word_t usual_tries; // a moving average, which the holder writes
};

struct context {
    int64_t most_tries;
};

static const struct tunable tunables[] = {
    {"spin_tries", TUNABLE_COUNT, 100, 0, 32767, "The most tries before a thread blocks"},
    {0},
};

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    (void)lock, (void)thread;
    me->most_tries = (int64_t)setup->tunables[0];
    return true;
}

static OUT_OF_LINE void contend(struct lock *lock, int64_t most_tries, struct waiter *self)
{
    int64_t usual = (int64_t)word_load(&lock->usual_tries, RELAXED), tries = 0;
    int64_t limit = MIN(most_tries, 2 * usual + EXTRA_TRIES);
    uint64_t seen = MUTEX_HELD;
    while (seen != MUTEX_FREE && tries++ < limit) {
        back_off(self, TICKS_BETWEEN_TRIES);
        seen = word_load(&lock->word, RELAXED);
        if (seen == MUTEX_FREE)
            seen = futex_mutex_try(&lock->word);
    }
    if (seen != MUTEX_FREE)
        futex_mutex_block(&lock->word, seen, 0, self);
    usual = (int64_t)word_load(&lock->usual_tries, RELAXED);
    word_store(&lock->usual_tries, usual + (tries - usual) / AVERAGE_OVER, RELAXED);
}

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    if (unlikely(futex_mutex_try(&lock->word) != MUTEX_FREE))
        contend(lock, me->most_tries, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    futex_mutex_give(&lock->word, self);
}

DEFINE_LOCK(.name = "mutex-adaptive", .help = "Futex mutex that first spins as long as it pays",
            .tunables = tunables, .blocks = true, .join = join);
