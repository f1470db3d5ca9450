// The measuring loop. It is compiled into each lock's file, so that an
// uncontended operation has no call and no time stamp.
#pragma once

#include "locks/lock.h"
#include "platform/random.h"

// What the lock protects. A critical section reads `count` first and writes it
// last, so any two that overlap lose an update.
struct protected_data {
    OWN_LINE uint64_t count;
    uint64_t writing; // kept only when there are readers
    // Kept only by the profile.
    uint64_t holder, released_at;
    struct {
        OWN_LINE uint64_t value;
    } lines[];
};

// From `least` cycles to least + spread, all equally likely.
struct length {
    uint64_t least, spread;
};

#define ALL_READS 10000

struct worker {
    OWN_LINE struct waiter waiter;
    struct lock *lock;
    struct context *context;
    struct protected_data *data;
    bool hold_tracked;                            // the start and the end of holding matter
    const struct state_switch *const *hold_state; // by processor; NULL if holding changes none
    struct length cs, ncs;
    unsigned lines; // written beside the one with the count
    unsigned reads; // of every ALL_READS operations
    uint64_t random;

    uint64_t deadline, checked_at, check_ticks;
    uint64_t held_since, held_ticks;
    uint64_t ops, read_ops;
    uint64_t torn_reads; // that a writer overlapped

    // The request to whoever runs a delegated section.
    OWN_LINE uint64_t delegated_cycles;
    bool delegated_read;
};

// Before a loop.
void worker_start(struct worker *worker, uint64_t deadline);

// After a batch: counts its operations, reads the clock, and sizes the next
// one. False when time is up.
bool worker_continues(struct worker *worker, uint64_t ops);

// Critical sections for `execute`. Their argument is the requesting worker.
critical_section delegated_increment, delegated_section;

ALWAYS_INLINE uint64_t draw_length(const struct length *length, uint64_t *random)
{
    return length->spread ? length->least + random_below(random, length->spread + 1)
                          : length->least;
}

ALWAYS_INLINE bool draw_read(const struct worker *worker, uint64_t *random)
{
    return unlikely(worker->reads) && random_below(random, ALL_READS) < worker->reads;
}

// The work hangs on the load of the count, so it cannot start before the lock is held.
ALWAYS_INLINE uint64_t write_section(const struct worker *worker, uint64_t chain, uint64_t cycles)
{
    struct protected_data *data = worker->data;
    uint64_t count = data_read(&data->count);
    if (unlikely(worker->reads))
        data_write(&data->writing, 1);
    for (unsigned line = 0; line < worker->lines; line++)
        data_write(&data->lines[line].value, data_read(&data->lines[line].value) + 1);
    chain = cpu_work(chain + count, cycles);
    if (unlikely(worker->reads))
        data_write(&data->writing, 0);
    data_write(&data->count, count + 1);
    return chain;
}

uint64_t read_section(struct worker *worker, uint64_t chain, uint64_t cycles);

// Called by whichever thread runs the worker's section.
void hold_begin(struct worker *worker);
void hold_end(struct worker *worker);

ALWAYS_INLINE void take(const struct lock_steps *steps, struct worker *worker, struct context *me,
                        bool reading)
{
    if (reading && steps->read_acquire)
        steps->read_acquire(worker->lock, me, &worker->waiter);
    else
        steps->acquire(worker->lock, me, &worker->waiter);
    wait_over(&worker->waiter);
    if (unlikely(worker->hold_tracked))
        hold_begin(worker);
}

ALWAYS_INLINE void give_back(const struct lock_steps *steps, struct worker *worker,
                             struct context *me, bool reading)
{
    if (reading && steps->read_release)
        steps->read_release(worker->lock, me, &worker->waiter);
    else
        steps->release(worker->lock, me, &worker->waiter);
    wait_over(&worker->waiter);
    if (unlikely(worker->hold_tracked)) {
        hold_end(worker);
        waiter_note_hold(&worker->waiter, worker->held_ticks);
    }
}

ALWAYS_INLINE void delegate(const struct lock_steps *steps, struct worker *worker,
                            struct context *me, critical_section *section, uint64_t cycles,
                            bool reading)
{
    worker->delegated_cycles = cycles;
    worker->delegated_read = reading;
    steps->execute(worker->lock, me, &worker->waiter, section, worker);
    wait_over(&worker->waiter);
    if (unlikely(worker->hold_tracked))
        waiter_note_hold(&worker->waiter, worker->held_ticks);
}

ALWAYS_INLINE void increment_repeatedly(struct worker *worker, struct context *me,
                                        const struct lock_steps *steps)
{
    struct lock *lock = worker->lock;
    struct waiter *self = &worker->waiter;
    uint64_t *count = &worker->data->count;
    uint64_t ops;
    do {
        ops = 0;
        do {
            if (steps->execute) {
                steps->execute(lock, me, self, delegated_increment, count);
            } else if (steps->acquire) {
                steps->acquire(lock, me, self);
                data_write(count, data_read(count) + 1);
                steps->release(lock, me, self);
            }
        } while (likely(++ops < self->batch));
    } while (worker_continues(worker, ops));
}

ALWAYS_INLINE void work_repeatedly(struct worker *worker, struct context *me,
                                   const struct lock_steps *steps)
{
    uint64_t random = worker->random, chain = 0, ops;
    do {
        ops = 0;
        do {
            uint64_t cs = draw_length(&worker->cs, &random);
            uint64_t ncs = draw_length(&worker->ncs, &random);
            bool reading = draw_read(worker, &random);
            if (steps->execute) {
                delegate(steps, worker, me, delegated_section, cs, reading);
            } else if (steps->acquire) {
                take(steps, worker, me, reading);
                chain =
                    reading ? read_section(worker, chain, cs) : write_section(worker, chain, cs);
                give_back(steps, worker, me, reading);
            }
            chain = cpu_work(chain, ncs);
        } while (likely(++ops < worker->waiter.batch));
    } while (worker_continues(worker, ops));
    worker->random = random;
}

// The compiler makes a copy of the loop for each answer, in which wake() is
// either a plain call or nothing at all.
#define KNOWING_WAKES(worker, loop) (waiter_wakes(&(worker)->waiter) ? (loop) : (loop))

// For empty sections and untracked waiting: nothing but the lock and the increment.
ALWAYS_INLINE void loop_bare(struct worker *worker, struct context *me,
                             const struct lock_steps *steps)
{
    // NOLINTNEXTLINE(bugprone-branch-clone)
    KNOWING_WAKES(worker, increment_repeatedly(worker, me, steps));
}

ALWAYS_INLINE void loop_sections(struct worker *worker, struct context *me,
                                 const struct lock_steps *steps)
{
    // NOLINTNEXTLINE(bugprone-branch-clone)
    KNOWING_WAKES(worker, work_repeatedly(worker, me, steps));
}
