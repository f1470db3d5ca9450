// The alert's interrupt. Like a tick, it is taken inside an operation that lasts.
#pragma once

#include "host/native/model/timeline.h"

#pragma GCC visibility push(hidden)

// When the running thread must next take one; NEVER if it need not.
static inline uint64_t alert_due_ps(void)
{
    return self->alert.pending && !self->alert.held ? self->alert.arrives_ps : NEVER;
}

void alert_take(void);

// Spends the cycles on a thread that has a handler, taking alerts as they come.
void alert_spend(double cycles);

// The thread's task is over.
void alert_forget(struct thread *thread);

#pragma GCC visibility pop
