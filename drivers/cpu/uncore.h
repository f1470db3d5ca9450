// Intel's uncore clock: that of the last-level cache and the interconnect.
#pragma once

#include "drivers/cpu/journal.h"

#define UNCORE_STEP_MHZ 100

struct uncore {
    const char *absent;        // why it cannot be pinned; NULL if it can
    unsigned min_mhz, max_mhz; // the limits as found
};

extern struct uncore uncore;

void uncore_discover(void);

// Pins the clock, by making both limits equal.
struct msr_change uncore_change(unsigned mhz);

// What the calling processor's uncore says it runs at; NaN if it does not say.
double uncore_mhz(void);
