// cpu_set_tick. A tick is taken inside an operation that lasts: work, a wait or a sleep.
#pragma once

#include "host/native/model/alert_ipi.h"

#pragma GCC visibility push(hidden)

void tick_take(void);

// Spends the cycles, taking ticks as they come.
void tick_spend(double cycles);

// When a wait must end at the latest, for a tick, a call or an alert.
static inline uint64_t next_interrupt_ps(void)
{
    return MIN(self->tick_ps, alert_due_ps());
}

// Takes alerts too. The tick's handler may return much later, and on another processor.
static inline void tick_take_if_due(void)
{
    while (unlikely(now_ps + ahead_ps >= alert_due_ps()))
        alert_take();
    if (unlikely(now_ps + ahead_ps >= self->tick_ps))
        tick_take();
}

// A call switches no threads, so it is also taken before any access to memory.
static inline void call_take_if_due(void)
{
    if (unlikely(now_ps + ahead_ps >= self->tick_ps) && now_ps + ahead_ps >= self->call_ps)
        tick_take();
}

#pragma GCC visibility pop
