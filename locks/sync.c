#include "locks/sync.h"

// The three states of U. Drepper, "Futexes Are Tricky", 2004.
enum { FREE, HELD, CONTENDED };

void sync_lock(struct sync_mutex *mutex, struct waiter *self)
{
    if (word_cas(&mutex->state, FREE, HELD, ACQUIRE) == FREE)
        return;
    while (word_swap(&mutex->state, CONTENDED, ACQUIRE) != FREE)
        wait_once(self, &mutex->state, CONTENDED, PLACE_UNKNOWN);
    wait_over(self);
}

void sync_unlock(struct sync_mutex *mutex, struct waiter *self)
{
    if (word_swap(&mutex->state, FREE, RELEASE) == CONTENDED)
        wake_some(self, &mutex->state, 1);
}

void sync_wait(struct sync_condition *condition, struct sync_mutex *mutex, struct waiter *self)
{
    // The mutex orders all accesses to the count of signals.
    uint64_t seen = word_load(&condition->signals, RELAXED);
    condition->waiters++;
    sync_unlock(mutex, self);
    wait_while(self, &condition->signals, seen, PLACE_UNKNOWN);
    wait_over(self);
    sync_lock(mutex, self);
    condition->waiters--;
}

static void signal_some(struct sync_condition *condition, struct waiter *self, unsigned most)
{
    if (condition->waiters) {
        word_add(&condition->signals, 1, RELEASE);
        wake_some(self, &condition->signals, most);
    }
}

void sync_signal(struct sync_condition *condition, struct waiter *self)
{
    signal_some(condition, self, 1);
}

void sync_broadcast(struct sync_condition *condition, struct waiter *self)
{
    signal_some(condition, self, WAKE_ALL);
}

// The central barrier of Mellor-Crummey and Scott's 1991 paper, with a count in place of the sense.
void sync_meet(struct sync_barrier *barrier, unsigned threads, struct waiter *self)
{
    uint64_t episode = word_load(&barrier->episode, RELAXED);
    if (word_add(&barrier->arrived, 1, ACQ_REL) + 1 < threads) {
        wait_while(self, &barrier->episode, episode, PLACE_UNKNOWN);
        wait_over(self);
        return;
    }
    word_store(&barrier->arrived, 0, RELAXED);
    word_store(&barrier->episode, episode + 1, RELEASE);
    wake(self, &barrier->episode);
}
