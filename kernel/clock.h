// Finds the TSC's rate.
#pragma once

#include "platform/base.h"

// Stands in for machine.tsc_hz until then. It is high, so that early time limits err on the long
// side.
#define CLOCK_GUESS_HZ UINT64_C(5000000000)

// Sets machine.tsc_hz, and writes a `machine` record of how it was found.
void clock_calibrate(void);
