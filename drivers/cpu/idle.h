// What the machine does when every processor sleeps.
#pragma once

#include "drivers/cpu/residency.h"

struct idle_reading {
    double watts;               // all packages together; NaN if it cannot be measured
    struct residency residency; // of processor 0's core and package
};

// Leaves the idle processors in that state, until power_restore.
struct idle_reading idle_measure(const struct cstate *state, uint64_t us);
