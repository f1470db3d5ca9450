// A ticket lock whose holder executes a MONITOR just before its release, as a thread does that
// finds its own wait over. In Bochs 2.7 that always disarms the sleeper's monitor.
#include "locks/define.h"
#include "locks/ticket.h"

struct lock {
    struct tickets tickets;
    OWN_LINE word_t elsewhere;
};

struct context {
    uint64_t ticket;
};

ALWAYS_INLINE void acquire(struct lock *lock, struct context *me, struct waiter *self)
{
    me->ticket = tickets_take(&lock->tickets, self);
}

ALWAYS_INLINE void release(struct lock *lock, struct context *me, struct waiter *self)
{
    cpu_monitor(&lock->elsewhere);
    tickets_pass(&lock->tickets, me->ticket, self);
}

DEFINE_LOCK(.name = "monitoring", .help = "For the tests: a MONITOR before each release");
