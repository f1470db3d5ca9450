// The futex mutex: see futex_mutex.h.
#include "locks/define.h"
#include "locks/futex_mutex.h"

struct lock {
    OWN_LINE word_t word;
};

struct context {
    char unused;
};

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    uint64_t seen = futex_mutex_try(&lock->word);
    if (unlikely(seen != MUTEX_FREE))
        futex_mutex_block(&lock->word, seen, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    futex_mutex_give(&lock->word, self);
}

DEFINE_LOCK(.name = "mutex", .help = "Futex mutex, which blocks at once", .blocks = true);
