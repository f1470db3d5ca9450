// S. Roghanchi, J. Eriksson and N. Basu, "ffwd: delegation is (much) faster than you think", 2017.
// As in rcl.c, a server goes round its clients' requests, but no line has two writers. Up to 15
// clients of a NUMA node form a group, which has one line for its answers. A request is open while
// its toggle differs from the client's bit there. The server runs all of a group's requests, and
// then answers them with one store.
//
// Departures: sections return nothing, so an answer is its toggle alone. The server can wait by the
// policy: see server.h.
#include "locks/define.h"
#include "locks/server.h"

#define GROUP_CLIENTS 15

struct slot {
    OWN_LINE word_t toggle; // in the client's bit
    uint64_t section, argument;
};

// It lies on the server's NUMA node, and its slots on the clients'.
struct group {
    OWN_LINE word_t answers;
    OWN_LINE struct slot *slots;
    struct group *next;
    unsigned clients;
};

struct lock {
    struct server server;
    OWN_LINE struct group *groups; // those of a node follow each other
    struct group **filling;        // by node
    uint64_t spin_ticks;
};

struct context {
    struct slot *slot; // a client's, as are the next three
    const word_t *answers;
    uint64_t bit, toggle;
    uint64_t dismissals; // that the server has obeyed
};

static const struct tunable tunables[] = {SERVER_SPIN_TUNABLE, {0}};

static bool init(struct lock *lock, const struct lock_setup *setup)
{
    lock->spin_ticks = setup->tunables[0];
    return (lock->filling = lock_alloc(setup, NEAR_LOCK, setup->nodes * sizeof(void *)));
}

// NULL when memory runs out.
static struct group *group_with_room(struct lock *lock, const struct lock_setup *setup,
                                     unsigned thread)
{
    struct group **filling = &lock->filling[setup->node_of[thread]];
    if (*filling && (*filling)->clients < GROUP_CLIENTS)
        return *filling;
    struct group *group = lock_alloc(setup, 0, sizeof *group);
    if (!group || !(group->slots = lock_alloc(setup, thread, GROUP_CLIENTS * sizeof(struct slot))))
        return NULL;
    struct group **link = *filling ? &(*filling)->next : &lock->groups;
    group->next = *link;
    return *link = *filling = group;
}

static bool join(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread)
{
    if (!thread)
        return true;
    struct group *group = group_with_room(lock, setup, thread);
    if (!group)
        return false;
    unsigned client = group->clients++;
    *me = (struct context){&group->slots[client], &group->answers, .bit = BIT(client)};
    return true;
}

static bool go_round(struct lock *lock, struct waiter *self)
{
    bool served = false;
    for (struct group *group = lock->groups; group; group = group->next) {
        uint64_t answers = word_load(&group->answers, RELAXED), ran = 0;
        for (unsigned client = 0; client < group->clients; client++) {
            struct slot *slot = &group->slots[client];
            // Pairs with the store in execute.
            if ((word_load(&slot->toggle, ACQUIRE) ^ answers) & BIT(client)) {
                wait_over(self);
                ((critical_section *)data_read(&slot->section))((void *)data_read(&slot->argument));
                ran |= BIT(client);
            }
        }
        if (ran) {
            word_store(&group->answers, answers ^ ran, RELEASE);
            wake(self, &group->answers);
            served = true;
        }
    }
    return served;
}

static void serve(struct lock *lock, struct context *me, struct waiter *self)
{
    server_run(&lock->server, me->dismissals++, lock->spin_ticks, go_round, lock, self);
}

static void dismiss(struct lock *lock, struct context *me, struct waiter *self)
{
    (void)me;
    server_dismiss(&lock->server, self);
}

ALWAYS_INLINE void execute(struct lock *lock, struct context *me, struct waiter *self,
                           critical_section *section, void *argument)
{
    data_write(&me->slot->section, (uintptr_t)section);
    data_write(&me->slot->argument, (uintptr_t)argument);
    word_store(&me->slot->toggle, me->toggle ^= me->bit, RELEASE);
    server_ring(&lock->server, self);
    // Pairs with the store in go_round.
    uint64_t answers = word_load(me->answers, ACQUIRE);
    while ((answers & me->bit) != me->toggle)
        answers = wait_toward(self, me->answers, answers, me->bit, me->toggle, PLACE_UNKNOWN);
}

DEFINE_DELEGATION_LOCK(.name = "ffwd",
                       .help = "Thread 0 runs every section, and answers 15 clients at once",
                       .tunables = tunables, .numa = true, .init = init, .join = join,
                       .serve = serve, .dismiss = dismiss);
