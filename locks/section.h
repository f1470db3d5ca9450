// A thread of the measuring loop, and its critical sections.
//
// All of a thread's work is one chain of cpu_work, which each function here takes and returns.
// Whoever drops it lets the processor run two sections side by side.
#pragma once

#include "locks/length.h"
#include "locks/lock.h"
#include "locks/runs.h"
#include "platform/chain.h"
#include "platform/random.h"

// What the lock protects. A critical section reads `count` first and writes it
// last, so any two that overlap lose an update.
struct protected_data {
    uint64_t count;
    uint64_t writing; // kept only when there are readers
    uint64_t holder;  // kept by the profile, and for delegated sections
    union {
        uint64_t released_at;  // by the profile
        struct runs delegated; // by whoever runs those sections
    };
};

// One of the further lines that a section touches.
struct data_line {
    OWN_LINE uint64_t value;
    uint64_t next; // the address of the one to chase to, or 0
};

// Where a processor's chain waits for a delegated section, which cannot be handed one.
struct kept_chain {
    OWN_LINE word_t chain;
};

#define ALL_READS 10000

struct worker {
    OWN_LINE struct waiter waiter;

    // Constant with one lock, so that whoever runs a delegated section keeps them cached.
    OWN_LINE struct lock *lock;
    struct context *context;
    struct protected_data *data;
    struct data_line *first_line;
    struct kept_chain *chains;                    // by processor, under a delegation lock
    const struct state_switch *const *hold_state; // by processor; NULL if holding changes none
    uint64_t in_series;    // nonzero: its work and its atomics do not overlap
    struct length cs, ncs; // in cycles
    unsigned lines;        // touched beside the one with the count
    unsigned reads;        // of every ALL_READS operations
    bool chased;           // each line's address comes from the one before
    bool waits_stay_short; // if some are: it shares no processor, and no section is long
    bool hold_tracked;     // the start and the end of holding matter

    OWN_LINE uint64_t random;
    uint64_t deadline, checked_at, check_ticks;
    uint64_t ops;
    struct alarm_call {
        uint64_t tsc;
        void (*function)(void *argument, uint64_t ops, uint64_t late_ticks); // NULL once it has run
        void *argument;
    } alarm; // it runs after the first batch that ends this late, before that is counted
    struct runs runs;
    uint64_t run_end;

    // The request to whoever runs a delegated section, and what that thread notes.
    OWN_LINE uint64_t delegated_cycles;
    bool delegated_read;
    uint64_t held_since, held_ticks;
    uint64_t read_ops;
    uint64_t torn_reads; // that a writer overlapped
};

ALWAYS_INLINE bool draw_read(const struct worker *worker, uint64_t *random)
{
    return unlikely(worker->reads) && random_below(random, ALL_READS) < worker->reads;
}

// The address of a lock or the like, for a step that is to follow the work so far.
ALWAYS_INLINE void *after_work(const struct worker *worker, const void *shared, uint64_t chain)
{
    return likely(worker->in_series) ? address_after(shared, chain) : (void *)shared;
}

// The chain, for work that is to follow such a step. It hangs on a load as well, which serves for
// atomics that are out of line or not the platform's.
ALWAYS_INLINE uint64_t after_step(const struct worker *worker, uint64_t chain)
{
    uint64_t loaded = *(const volatile uint64_t *)&worker->in_series;
    return likely(loaded) ? chain + after_atomics(loaded) : chain;
}

uint64_t chase_lines(const struct worker *worker, uint64_t chain, bool writing);

// The work hangs on the load of the count, so it cannot start before the lock is held. *found
// becomes that count.
ALWAYS_INLINE uint64_t write_section(const struct worker *worker, uint64_t chain, uint64_t cycles,
                                     uint64_t *found)
{
    struct protected_data *data = worker->data;
    uint64_t count = *found = data_read(&data->count);
    chain += count;
    if (unlikely(worker->reads))
        data_write(&data->writing, 1);
    if (unlikely(worker->chased)) {
        chain = chase_lines(worker, chain, true);
    } else {
        struct data_line *lines = worker->first_line;
        for (unsigned line = 0, end = worker->lines; line < end; line++)
            data_write(&lines[line].value, data_read(&lines[line].value) + 1);
    }
    chain = cpu_work(chain, cycles);
    if (unlikely(worker->reads))
        data_write(&data->writing, 0);
    data_write(&data->count, count + 1);
    return chain;
}

uint64_t read_section(struct worker *worker, uint64_t chain, uint64_t cycles);

// Called by whichever thread runs the worker's section.
void hold_begin(struct worker *worker);
void hold_end(struct worker *worker);

// A delegated section lies between these two, which carry the chain of the thread that runs it.
uint64_t delegated_begin(struct worker *requester);
void delegated_end(struct worker *requester, uint64_t chain);

// The section that the worker has asked for. It counts the runs of writers.
uint64_t requested_section(struct worker *requester, uint64_t chain);

// Critical sections for `execute`. Their argument is the requesting worker.
critical_section delegated_increment, delegated_section;
