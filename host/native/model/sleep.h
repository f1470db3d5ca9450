// The states of threads, cores and packages, and the ways into and out of sleep.
#pragma once

#include "host/native/model/model.h"

#pragma GCC visibility push(hidden)

// states.c
void states_init(void);
// The core and the package follow, with their power and turbo limit.
void thread_enter(struct thread *thread, enum state state);
uint64_t residency_ticks(const struct residency *residency, enum state from, enum state to);

// sleep.c
// Puts a thread that has no task to sleep, by the idle method.
void sleep_idle(struct thread *thread);
// Wakes the running thread, which takes as long as its core needs.
void sleep_end(void);
// True if reading the port is a way to sleep; the sleep is then over.
bool sleep_on_port(uint16_t port);
uint64_t interrupt_latency_ps(void);

#pragma GCC visibility pop
