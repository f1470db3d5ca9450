// Sections are work, not time: this turns a plan's lengths into core cycles.
#pragma once

#include "platform/base.h"

struct work_rate {
    double mhz;
    const char *source; // "base", "tsc" or "measured"
};

extern struct work_rate work_rate;

// Needs the drivers.
void work_calibrate(void);

// The cycles of cpu_work that the processor does per microsecond right now.
double work_measure_mhz(void);

static inline uint64_t work_cycles(uint64_t ns)
{
    return (uint64_t)((double)ns * work_rate.mhz / 1e3 + 0.5);
}
