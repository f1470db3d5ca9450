// Each processor's one-shot APIC timer, shared by its sleeps, a task's tick and, on processor 0,
// the backstop. It runs only while one of them is pending.
#pragma once

#include "platform/base.h"

// Needs the TSC's rate and the boot processor's APIC.
void timer_calibrate(void);

// False without ARAT, where the timer stops in states deeper than C1.
bool timer_runs_in_deep_sleep(void);

// The TSC's value `us` from now, or decades from now if that is sooner.
uint64_t timer_deadline(uint64_t us);

// Deadlines are on the caller's TSC, and 0 cancels. An alarm adds one to `alarms_rung`.
void timer_set_alarm(uint64_t deadline);
void timer_set_backstop(uint64_t deadline);

// Cancels the alarm, the tick and the call that a task has left behind.
void timer_end_task(void);

// Rings the alarm, and says what else is due. A backstop that is due is thereby cancelled.
enum timer_event { TIMER_NOTHING, TIMER_TICK, TIMER_CALL, TIMER_BACKSTOP };
enum timer_event timer_take_interrupt(void);
