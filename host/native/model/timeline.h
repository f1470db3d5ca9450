// Virtual time. One thread runs at a time: always the one that is furthest
// behind, so that whatever threads share, they touch in the order of time.
//
// Between two such touches a thread may run a little ahead without giving way.
// That changes no result: it stops short of the next timer, and what another
// thread does now changes a core's speed only after a latency. Only an SMI
// that software raises can find it ahead, and then stops it that much later.
#pragma once

#include "host/native/model/model.h"

#pragma GCC visibility push(hidden)

#define PS_PER_NS 1000
#define PS_PER_US 1000000

extern struct thread *self;
extern uint64_t now_ps;
extern uint64_t ahead_ps; // how far `self` is past now_ps
extern uint64_t lookahead_ps, next_timer_ps, next_event_ps;

void timeline_init(void);

// Every TSC goes on from its present count at this rate.
void timeline_set_tsc_mhz(double mhz);

// These saturate, far beyond any run.
uint64_t ps_from_ns(double ns);
uint64_t ps_from_ticks(uint64_t ticks);

uint64_t ticks_from_ps(uint64_t ps);

// When the running thread's TSC will have reached `tsc`.
uint64_t time_of_tsc(uint64_t tsc);

// Calls timer->fire after the delay. A timer that is already set keeps its time.
void timer_start(struct event *timer, uint64_t delay_ps);
void timer_cancel(struct event *timer);

// Lets the thread run at that time, unless it is due earlier.
void timeline_resume(struct thread *thread, uint64_t at_ps);

// Gives way until this thread is resumed, at `deadline_ps` at the latest.
void timeline_block(uint64_t deadline_ps);

// Saves the running context in `save`, and runs the thread that is due.
void timeline_dispatch(void **save);

// Forgets when each thread was to run.
void timeline_clear(void);

// Call before and after changing the speed of the thread's core.
void timeline_pause_work(struct thread *thread);
void timeline_resume_work(struct thread *thread);

// No thread runs for this long.
void timeline_stall(uint64_t ps);
extern uint64_t stalled_since_ps; // when the last stall began

void timeline_work(double cycles);

static inline void wait_until(uint64_t at_ps)
{
    if (at_ps < next_event_ps)
        now_ps = at_ps;
    else
        timeline_block(at_ps);
}

// Must come before the running thread touches anything that is shared.
static inline void catch_up(void)
{
    uint64_t at_ps = now_ps + ahead_ps;
    ahead_ps = 0;
    wait_until(at_ps);
}

// Spends core cycles, at whatever speeds the core has meanwhile.
static inline void spend(double cycles)
{
    double ps = (double)(int64_t)ahead_ps + cycles * self->core->ps_per_cycle + 0.5;
    if (ps < (double)(int64_t)MIN(lookahead_ps, next_timer_ps - now_ps))
        ahead_ps = (uint64_t)(int64_t)ps;
    else
        timeline_work(cycles);
}

// Opens an operation: notes the caller for the backstop's report.
#define NOTE_POSITION() (self->position = __builtin_return_address(0))

#pragma GCC visibility pop
