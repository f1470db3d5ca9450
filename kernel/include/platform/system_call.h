// A system call, for timing what a request would cost a program in ring 3.
#pragma once

#include "platform/base.h"

// Inside a task: goes to ring 3, and from there has `service` called in ring 0.
// *ticks lie between a reading of the TSC in ring 3 before the call and one
// after it. False where ring 0 is not ours.
bool system_call_timed(void (*service)(const void *argument), const void *argument,
                       uint64_t *ticks);
