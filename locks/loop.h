// The measuring loop. It is compiled into each lock's file, so that an
// uncontended operation has no call and no time stamp.
#pragma once

#include "locks/section.h"

// Reading the clock takes some 30 ns, so once in this long costs about 0.1%.
#define CHECK_EVERY_US 40

// Before a loop.
void worker_start(struct worker *worker, uint64_t deadline);

// After a batch: counts its operations, reads the clock, and sizes the next
// one. False when time is up.
bool worker_continues(struct worker *worker, uint64_t ops);

ALWAYS_INLINE uint64_t take(const struct lock_steps *steps, struct worker *worker,
                            struct context *me, bool reading, uint64_t chain)
{
    struct lock *lock = after_work(worker, worker->lock, chain);
    if (reading && steps->read_acquire)
        steps->read_acquire(lock, me, &worker->waiter);
    else
        steps->acquire(lock, me, &worker->waiter);
    chain = after_step(worker, chain);
    wait_over(&worker->waiter);
    if (unlikely(worker->hold_tracked))
        hold_begin(worker);
    return chain;
}

ALWAYS_INLINE uint64_t give_back(const struct lock_steps *steps, struct worker *worker,
                                 struct context *me, bool reading, uint64_t chain)
{
    struct lock *lock = after_work(worker, worker->lock, chain);
    if (reading && steps->read_release)
        steps->read_release(lock, me, &worker->waiter);
    else
        steps->release(lock, me, &worker->waiter);
    chain = after_step(worker, chain);
    wait_over(&worker->waiter);
    if (unlikely(worker->hold_tracked)) {
        hold_end(worker);
        waiter_note_hold(&worker->waiter, worker->held_ticks);
    }
    return chain;
}

// The worker's request is filled in, and `section` keeps to delegated_begin and delegated_end.
ALWAYS_INLINE uint64_t delegate(const struct lock_steps *steps, struct worker *worker,
                                struct context *me, critical_section *section, void *argument,
                                uint64_t chain)
{
    word_t *kept = &worker->chains[cpu_index()].chain;
    word_store(kept, chain, RELAXED);
    steps->execute(after_work(worker, worker->lock, chain), me, &worker->waiter, section, argument);
    chain = after_step(worker, word_load(kept, RELAXED));
    wait_over(&worker->waiter);
    if (unlikely(worker->hold_tracked))
        waiter_note_hold(&worker->waiter, worker->held_ticks);
    return chain;
}

// Within a run of its own sections, a thread does nothing that a bare loop would not but for one
// comparison. `goal` is the count at which the batch ends, if no other thread comes between.
ALWAYS_INLINE void increment_repeatedly(struct worker *worker, struct context *me,
                                        const struct lock_steps *steps)
{
    struct lock *lock = worker->lock;
    struct waiter *self = &worker->waiter;
    uint64_t *count = &worker->data->count, ops;
    do {
        uint64_t left = ops = self->batch, goal = worker->run_end + left;
        do {
            steps->acquire(lock, me, self);
            uint64_t found = data_read(count);
            data_write(count, found + 1);
            steps->release(lock, me, self);
            if (!run_continues(found + left, goal)) {
                runs_begin(&worker->runs, goal - left, found);
                goal = found + left;
                // A long wait ends the batch, and a new run follows any. To look after every
                // operation would add up to a tenth to an uncontended one.
                if (unlikely(!self->batch)) {
                    left--;
                    break;
                }
            }
        } while (likely(--left));
        ops -= left;
        worker->run_end = goal - left;
    } while (worker_continues(worker, ops));
}

ALWAYS_INLINE void delegate_repeatedly(struct worker *worker, struct context *me,
                                       const struct lock_steps *steps)
{
    struct lock *lock = worker->lock;
    uint64_t ops;
    do {
        ops = 0;
        do
            steps->execute(lock, me, &worker->waiter, delegated_increment, worker);
        while (likely(++ops < worker->waiter.batch));
    } while (worker_continues(worker, ops));
}

ALWAYS_INLINE void work_repeatedly(struct worker *worker, struct context *me,
                                   const struct lock_steps *steps)
{
    uint64_t random = worker->random, chain = 0, ops;
    do {
        ops = 0;
        do {
            uint64_t cs = draw_uniform(&worker->cs, &random), found = 0;
            uint64_t ncs = draw_uniform(&worker->ncs, &random);
            bool reading = draw_read(worker, &random);
            if (steps->execute) {
                worker->delegated_cycles = cs;
                worker->delegated_read = reading;
                chain = delegate(steps, worker, me, delegated_section, worker, chain);
            } else if (steps->acquire) {
                chain = take(steps, worker, me, reading, chain);
                chain = reading ? read_section(worker, chain, cs)
                                : write_section(worker, chain, cs, &found);
                chain = give_back(steps, worker, me, reading, chain);
                if (!reading)
                    runs_note(&worker->runs, &worker->run_end, found);
            }
            chain = cpu_work(chain, ncs);
        } while (likely(++ops < worker->waiter.batch));
    } while (worker_continues(worker, ops));
    worker->random = random;
}

// For empty sections and untracked waiting: nothing but the lock and the increment. There is one
// for each manner, so that under `pause` or `spin` it is the code of a lock that knows no policy.
ALWAYS_INLINE void loop_bare(struct worker *worker, struct context *me,
                             const struct lock_steps *steps, enum manner manner)
{
    if (unlikely(waiter_manner(&worker->waiter) != manner))
        panic("the loop of another manner of waiting was chosen");
    if (steps->execute)
        delegate_repeatedly(worker, me, steps);
    else if (steps->acquire) // always, but clang-tidy cannot see into `steps`
        increment_repeatedly(worker, me, steps);
}

// The compiler makes a copy for each answer, in which wake() is either a plain call or nothing.
ALWAYS_INLINE void loop_sections(struct worker *worker, struct context *me,
                                 const struct lock_steps *steps)
{
    // NOLINTNEXTLINE(bugprone-branch-clone)
    if (waiter_manner(&worker->waiter) == BY_POLICY_WITH_WAKES)
        work_repeatedly(worker, me, steps);
    else
        work_repeatedly(worker, me, steps);
}
