// T-states: on-demand clock modulation. A duty is the share of the time for
// which the clock runs, in hundredths of a percent.
#pragma once

#include "drivers/cpu/journal.h"

#define DUTY_FULL 10000U
#define DUTY_FINEST_STEP 625U

// How far the share of the clock that is left may lie from the duty asked for:
// half the finest step.
#define DUTY_TOLERANCE 0.03

struct duties {
    unsigned step;       // 625 or 1250; 0 if CPUID lists no clock modulation
    const char *absent;  // why it cannot be used; NULL if it can
    bool needs_siblings; // a core slows down only if all of its threads ask for it
};

extern struct duties duties;

// Needs frequency_discover.
void duty_discover(void);

// `duty` is a multiple of duties.step.
struct msr_change duty_change(unsigned duty);

// The duty for an idle thread that leaves it to its sibling which of these two the core runs at.
unsigned duty_following(unsigned one, unsigned other);
