// The interrupt that a performance counter raises when it overflows.
#pragma once

#include "platform/base.h"

// Lets the calling processor take one such interrupt, or with NULL none. All
// processors share the handler. It runs with interrupts off, may not use AVX,
// and is not counted as a disturbance.
void cpu_await_overflow(void (*handler)(void));
