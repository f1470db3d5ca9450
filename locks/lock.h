// What a lock is. Each is one file here that defines `struct lock` and `struct
// context` in its own way, and ends with a macro of locks/define.h.
//
//   struct lock     shared by all threads, zeroed at first
//   struct context  one thread's own, zeroed at first. The loop keeps it in
//                   registers, so no other thread may point into it: a queue
//                   node comes from lock_alloc, and the context points to that.
#pragma once

#include "locks/wait.h"

struct lock;
struct context;
struct worker;

struct lock_setup {
    unsigned threads;
    unsigned nodes;          // the groups that a NUMA-aware lock keeps together
    const unsigned *node_of; // by thread, from 0 to nodes - 1
    const unsigned *llc_of;  // by thread; each is within one node
    unsigned llcs;
    uint64_t tunables[TUNABLES_MAX]; // in the lock's order; times in TSC ticks
    void *(*alloc)(const struct lock_setup *setup, unsigned thread, size_t bytes);
    void *(*alloc_common)(size_t bytes); // only where there are many locks
};

// Of struct lock. More comes from lock_alloc.
#define LOCK_BYTES_MAX 2048

#define NEAR_LOCK (~0U)

// Zeroed memory on its own lines, on the NUMA node of a thread or of the lock.
// It lasts as long as the lock. NULL if there is none left.
static inline void *lock_alloc(const struct lock_setup *setup, unsigned thread, size_t bytes)
{
    return setup->alloc(setup, thread, bytes);
}

// The same for a table that other locks of this type may use too, so it need not be zeroed.
static inline void *lock_alloc_common(const struct lock_setup *setup, size_t bytes)
{
    return setup->alloc_common ? setup->alloc_common(bytes) : lock_alloc(setup, NEAR_LOCK, bytes);
}

// Counters start here, so that every run takes them across the wrap.
#define COUNTER_START (UINT64_MAX - 2)

typedef void lock_step(struct lock *lock, struct context *me, struct waiter *self);
typedef void critical_section(void *argument);

// A lock has acquire and release, or else execute.
struct lock_steps {
    lock_step *acquire, *release;
    lock_step *read_acquire, *read_release; // if readers can share it
    void (*execute)(struct lock *lock, struct context *me, struct waiter *self,
                    critical_section *section, void *argument);
};

// The measuring loops of locks/loop.h, compiled around one lock.
struct lock_loops {
    void (*bare[MANNERS])(struct worker *worker);
    void (*sections)(struct worker *worker);
};

struct lock_type {
    const char *name;
    const char *help;
    const struct tunable *tunables;
    bool fifo;            // threads get it in the order of their first atomic step
    bool numa;            // it reads lock_setup.node_of
    bool blocks;          // it gives up the processor by itself, under any policy
    bool compares_stamps; // it takes the processors' TSCs to agree
    bool unprotected;     // it is no lock, and each thread gets data of its own
    // A context may serve any lock of this type, one at a time, which makes a program's mutexes
    // smaller. So `join` ignores the lock, `init` allocates nothing but a common table, and after
    // a release neither the lock nor a context points into the other's memory.
    bool roams;

    // Both are optional, and return false when lock_alloc fails. `join` is
    // called for each thread in turn, after `init`.
    bool (*init)(struct lock *lock, const struct lock_setup *setup);
    bool (*join)(struct lock *lock, struct context *me, const struct lock_setup *setup,
                 unsigned thread);

    // If set, thread 0 does nothing but serve. `serve` returns, ready to be
    // called again, after the last client has called `dismiss`.
    lock_step *serve, *dismiss;

    // Filled in by the macros.
    const char *file; // see NOTE_THAT_THIS_FILE_WAITS
    size_t lock_bytes, context_bytes;
    const struct lock_steps *steps;
    void (*clear_padding)(struct lock *lock); // zeroes the bytes that no member has
    const struct lock_loops *loops;
};

DECLARE_LIST(struct lock_type, locks);
