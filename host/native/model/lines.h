// Cache lines: which cores hold each, what moving it costs, and who waits on it.
// Caches have no capacity limit, and memory is sequentially consistent.
#pragma once

#include "host/native/model/model.h"

#pragma GCC visibility push(hidden)

struct line {
    uintptr_t number;
    struct line *next_in_bucket;
    struct thread *waiters, *last_waiter;
    uint64_t stores;
    uint64_t busy_until_ps;      // a line makes one move at a time
    const struct core *bound_to; // where the last of those moves takes it
    uint64_t packages;           // a bit for each that holds it, modulo 64
    unsigned transactional;      // entries for it in the logs of open transactions
    bool evicted;                // the next access fetches it from memory
    unsigned holder_count;
    uint64_t holders[]; // a bit for each core
};

// These return once the running thread's core has the line, with no time
// between that and the caller's access.
struct line *line_to_read(const void *address);
struct line *line_to_write(const void *address);

struct line *line_at(const void *address);

// Takes the line out of every cache.
void line_evict(const void *address);

// Puts the running thread on the line's list of waiters, and takes it off.
void line_watch(struct line *line);
void line_unwatch(void);

// Empties every cache, so that no job depends on where the heap put the last one's data.
void lines_forget(void);

#pragma GCC visibility pop
