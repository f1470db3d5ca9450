// J.-P. Lozi, F. David, G. Thomas, J. Lawall and G. Muller, "Remote Core Locking",
// 2012. Each client has a line in an array. It posts its critical section there,
// and a server, which does nothing else, goes round the array and runs them.
//
// Departures: sections never block here, so the server is one thread, without the
// paper's manager and backup threads. And so that it can wait by the policy, a
// server that has been idle for `server_spin` watches a bell, which the next
// client rings. That costs each request a fence and the load of a shared line.
#include "locks/define.h"
#include "locks/request.h"

enum { AWAKE, ASLEEP };

struct slot {
    OWN_LINE struct request request;
};

struct lock {
    OWN_LINE word_t bell;
    word_t dismissals;
    OWN_LINE struct slot *slots;
    uint64_t spin_ticks;
    unsigned clients;
};

struct context {
    struct request *request; // a client's
    uint64_t dismissals;     // that the server has obeyed
};

static const struct tunable tunables[] = {
    {"server_spin", TUNABLE_TIME, 20000, 0, 1000000000,
     "How long an idle server polls before it waits by the policy"},
    {0},
};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    lock->spin_ticks = setup->tunables[0];
    lock->clients = setup->threads - 1;
    return (lock->slots = lock_alloc(setup, 0, lock->clients * sizeof(struct slot)));
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    (void)setup;
    if (thread)
        me->request = &lock->slots[thread - 1].request;
    return true;
}

// After a store that the server must see.
ALWAYS_INLINE void ring(struct lock *lock, struct waiter *self)
{
    // Pairs with the fence in doze: either we see it asleep, or it sees our store.
    memory_fence();
    if (unlikely(word_load(&lock->bell, RELAXED) == ASLEEP)) {
        word_store(&lock->bell, AWAKE, RELEASE);
        wake(self, &lock->bell);
    }
}

// False if there was nothing to do.
static bool go_round(struct lock *lock, struct waiter *self)
{
    bool served = false;
    for (struct slot *slot = lock->slots, *end = slot + lock->clients; slot < end; slot++) {
        if (request_serve(&slot->request, self)) {
            wake(self, &slot->request.section);
            served = true;
        }
    }
    return served;
}

static bool dismissed(const struct lock *lock, const struct context *me)
{
    return word_load(&lock->dismissals, RELAXED) != me->dismissals;
}

static void doze(struct lock *lock, const struct context *me, struct waiter *self)
{
    word_store(&lock->bell, ASLEEP, RELAXED);
    memory_fence();
    if (go_round(lock, self) || dismissed(lock, me))
        word_store(&lock->bell, AWAKE, RELAXED);
    else
        wait_while(self, &lock->bell, ASLEEP, PLACE_UNKNOWN);
}

static void serve(struct lock *lock, struct context *me, struct waiter *self)
{
    // The clock is read only while there is nothing to do.
    for (uint64_t idle_since = 0;;) {
        if (go_round(lock, self)) {
            idle_since = 0;
            continue;
        }
        if (dismissed(lock, me))
            break;
        uint64_t now = cpu_tsc();
        if (!idle_since)
            idle_since = now;
        if (now - idle_since < lock->spin_ticks) {
            back_off(self, 1);
        } else {
            doze(lock, me, self);
            idle_since = 0;
        }
    }
    me->dismissals++;
}

static void dismiss(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    word_add(&lock->dismissals, 1, RELAXED);
    ring(lock, self);
}

ALWAYS_INLINE void execute(struct lock *lock, struct context *me, struct waiter *self,
                           critical_section *section, void *argument)
{
    request_post(me->request, section, argument);
    ring(lock, self);
    // Pairs with the store in request_serve.
    wait_while(self, &me->request->section, (uintptr_t)section, PLACE_UNKNOWN);
}

DEFINE_DELEGATION_LOCK(.name = "rcl", .help = "Remote core locking: thread 0 runs every section",
                       .tunables = tunables, .init = init, .join = join, .serve = serve,
                       .dismiss = dismiss);
