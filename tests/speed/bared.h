// Takes all that barebench adds out of a lock: its waits are plain spins, it wakes nobody, its
// atomics are tied to no work, and its loop counts nothing but operations. Delays and sleeps that
// are the lock's own stay.
#pragma once

#include "locks/loop.h"

ALWAYS_INLINE uint64_t spin_bare(const word_t *word, uint64_t seen)
{
    uint64_t value;
    do
        __builtin_ia32_pause();
    while ((value = word_load(word, ACQUIRE)) == seen);
    return value;
}

ALWAYS_INLINE uint64_t look_and_spin_bare(const word_t *word, uint64_t seen)
{
    uint64_t value = word_load(word, ACQUIRE);
    return likely(value != seen) ? value : spin_bare(word, seen);
}

ALWAYS_INLINE uint64_t spin_for_bits_bare(const word_t *word, uint64_t mask, uint64_t wanted)
{
    uint64_t value;
    do
        __builtin_ia32_pause();
    while (((value = word_load(word, ACQUIRE)) & mask) != wanted);
    return value;
}

#define wait_once(self, word, seen, place) \
    ((void)(self), (void)(word), (void)(seen), (void)(place), __builtin_ia32_pause())
#define wait_for_change(self, word, seen, place) \
    ((void)(self), (void)(place), spin_bare(word, seen))
#define wait_toward(self, word, seen, mask, wanted, place) \
    ((void)(self), (void)(seen), (void)(place), spin_for_bits_bare(word, mask, wanted))
#define wait_while(self, word, seen, place) \
    ((void)(self), (void)(place), look_and_spin_bare(word, seen))
#define wait_briefly(self, word, seen) ((void)(self), look_and_spin_bare(word, seen))
#define wait_over(self) (void)(self)
#define wake(self, word) ((void)(self), (void)(word))
#define wake_some(self, word, most) (wake(self, word), (void)(most))
#define word_swap(word, to, order) __atomic_exchange_n(&(word)->value, to, (int)(order))
#define word_add(word, amount, order) __atomic_fetch_add(&(word)->value, amount, (int)(order))
#define word_cas(word, from, to, order) __sync_val_compare_and_swap(&(word)->value, from, to)

ALWAYS_INLINE void loop_bared(struct worker *worker, struct context *me,
                              const struct lock_steps *steps)
{
    struct lock *lock = worker->lock;
    uint64_t *count = &worker->data->count;
    uint64_t batch;
    do {
        batch = MAX(worker->waiter.batch, 1);
        for (uint64_t left = batch; left; left--) {
            if (steps->execute) {
                steps->execute(lock, me, &worker->waiter, delegated_increment, worker);
            } else if (steps->acquire) {
                steps->acquire(lock, me, &worker->waiter);
                data_write(count, data_read(count) + 1);
                steps->release(lock, me, &worker->waiter);
            }
        }
    } while (worker_continues(worker, batch));
}

#define loop_bare(worker, me, steps, manner) loop_bared(worker, me, steps)
