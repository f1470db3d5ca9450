// The mutex of futex_mutex.h, spinning first as PTHREAD_MUTEX_ADAPTIVE_NP does in
// glibc 2.36; there is no paper. Between two looks a thread makes 1 PAUSE, then 2
// or 3, and so on up to between 16 and 31. It blocks before it has made twice as
// many in all as it took of late, plus ten.
//
// It is called as a library is, and keeps glibc's records. Nothing here needs them, but they lie on
// the line that is fought over: without them it is much faster under contention than glibc is.
#include "locks/define.h"
#include "locks/futex_mutex.h"

#define EXTRA_PAUSES 10
#define LONGEST_STEP 16
#define AVERAGE_OVER 8

struct lock {
    OWN_LINE word_t word;
    word_t records; // two bytes each, which leaves room for data on the line
};

// Only the holder writes them. KIND picks glibc's code, and USUAL_PAUSES is a moving average.
enum record { OWNER, USERS, KIND, USUAL_PAUSES };

struct context {
    int64_t most_pauses;
    uint64_t retry_ticks, thread;
};

static const struct tunable tunables[] = {
    {"spin_tries", TUNABLE_COUNT, 100, 0, 32767, "The most PAUSEs before a thread blocks"},
    RETRY_AFTER_TUNABLE,
    {0},
};

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    (void)lock;
    me->most_pauses = (int64_t)setup->tunables[0];
    me->retry_ticks = setup->tunables[1];
    me->thread = thread;
    return true;
}

ALWAYS_INLINE int64_t look_up(const struct lock *lock, enum record record)
{
    return (int64_t)word_load_part(&lock->records, 2 * record, 2, RELAXED);
}

ALWAYS_INLINE void note(struct lock *lock, enum record record, uint64_t value)
{
    word_store_part(&lock->records, 2 * record, 2, value, RELAXED);
}

ALWAYS_INLINE void contend(struct lock *lock, const struct context *me, struct waiter *self)
{
    int64_t usual = look_up(lock, USUAL_PAUSES), spent = 0;
    int64_t limit = MIN(me->most_pauses, 2 * usual + EXTRA_PAUSES);
    uint64_t jitter = cpu_tsc();
    for (unsigned step = 1;; step = MIN(2 * step, LONGEST_STEP)) {
        unsigned pauses = step + (jitter & (step - 1));
        if ((spent += pauses) >= limit) {
            uint64_t seen = futex_mutex_try(&lock->word);
            if (seen != MUTEX_FREE)
                futex_mutex_block(&lock->word, seen, me->retry_ticks, self);
            break;
        }
        back_off_pauses(self, pauses);
        if (word_load(&lock->word, RELAXED) == MUTEX_FREE &&
            futex_mutex_try(&lock->word) == MUTEX_FREE)
            break;
    }
    usual = look_up(lock, USUAL_PAUSES);
    note(lock, USUAL_PAUSES, usual + (spent - usual) / AVERAGE_OVER);
}

// Where glibc reads a record several times in a row, these two read it once.
static OUT_OF_LINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    look_up(lock, KIND);
    if (unlikely(futex_mutex_try(&lock->word) != MUTEX_FREE))
        contend(lock, me, self);
    look_up(lock, OWNER);
    note(lock, USERS, look_up(lock, USERS) + 1);
    note(lock, OWNER, me->thread + 1);
}

static OUT_OF_LINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    look_up(lock, KIND);
    note(lock, OWNER, 0);
    note(lock, USERS, look_up(lock, USERS) - 1);
    look_up(lock, KIND);
    futex_mutex_give(&lock->word, self);
}

DEFINE_LOCK(.name = "mutex-adaptive", .help = "Futex mutex that first spins as long as it pays",
            .tunables = tunables, .blocks = true, .roams = true, .join = join);
