// Timing the TSC against another counter, and choosing among the results.
#pragma once

#include "drivers/board/timers.h"

// Sources further apart than this contradict each other.
#define CLOCK_TOLERANCE 0.01

// One source's word on the TSC's rate.
struct clock_reading {
    const char *source;
    double hz;
    double error; // a bound, as a fraction of `hz`; 0 for what CPUID states
};

// Times the TSC against a board timer for about `us`. False if that does not run.
bool clock_measure(const struct board_timer *timer, uint64_t us, struct clock_reading *reading);

// `readings` are in the order of trust, the measured ones first. `check` is the other source
// that comes closest to the chosen one; NULL if there is none.
struct clock_choice {
    const struct clock_reading *chosen, *check;
    double disagreement; // as a fraction
};
struct clock_choice clock_choose(const struct clock_reading *readings, size_t count);
