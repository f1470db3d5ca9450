// A mutex, a condition variable and a barrier that wait by the thread's
// policy. Zeroed memory is a free mutex, an unused variable, an empty barrier.
#pragma once

#include "locks/wait.h"

struct sync_mutex {
    OWN_LINE word_t state;
};

void sync_lock(struct sync_mutex *mutex, struct waiter *self);
void sync_unlock(struct sync_mutex *mutex, struct waiter *self);

struct sync_condition {
    OWN_LINE word_t signals;
    unsigned waiters; // under the mutex
};

// All three are called with the mutex held. A wait may end without a signal.
void sync_wait(struct sync_condition *condition, struct sync_mutex *mutex, struct waiter *self);
void sync_signal(struct sync_condition *condition, struct waiter *self);
void sync_broadcast(struct sync_condition *condition, struct waiter *self);

struct sync_barrier {
    OWN_LINE word_t arrived;
    OWN_LINE word_t episode;
};

// Returns when `threads` have called it.
void sync_meet(struct sync_barrier *barrier, unsigned threads, struct waiter *self);
