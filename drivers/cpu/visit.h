// Short errands on other processors, for registers that each has of its own.
// Only processor 0 sends them, and never from a task.
#pragma once

#include "platform/base.h"

// False if a processor did not come back. `cpus` NULL means all of them.
bool visit(const unsigned *cpus, unsigned cpu_count, void (*task)(void *argument), void *argument);

static inline bool visit_all(void (*task)(void *argument), void *argument)
{
    return visit(NULL, 0, task, argument);
}

// A register of the calling processor; 0 if it cannot be read.
uint64_t msr_or_zero(uint32_t index);

// Why no MSR may be probed on this run; NULL if they may.
const char *msrs_barred(void);
