// A ticket lock whose holder executes a MONITOR just before its release, as a thread does that
// finds its own wait over. In Bochs 2.7 that always disarms the sleeper's monitor.
#include "locks/define.h"

struct lock {
    OWN_LINE word_t next;
    OWN_LINE word_t serving;
};

struct context {
    uint64_t ticket;
};

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    me->ticket = word_add(&lock->next, 1, RELAXED);
    for (uint64_t seen; (seen = word_load(&lock->serving, ACQUIRE)) != me->ticket;)
        wait_while(self, &lock->serving, seen, PLACE_UNKNOWN);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    cpu_monitor(&lock->next);
    word_store(&lock->serving, me->ticket + 1, RELEASE);
    wake(self, &lock->serving);
}

DEFINE_LOCK(.name = "monitoring", .help = "For the tests: a MONITOR before each release");
