// For experiments in which one processor changes its own clock while the others sleep.
#pragma once

#include "bench/window.h"

#define CPU_PARAM \
    { \
        "cpu", &count_type, "0", "The processor that is measured", .max = 4095, .scenario = true \
    }

// Makes the trial's `cpu`, which it keeps in *cpu, the window's only worker.
// False after skipping the trial.
bool lone_core_choose(struct window *window, unsigned *cpu);

// The highest request for a clock wins, so this queues the lowest for all that share it.
void lone_core_free_clock(unsigned cpu);

// Applies the journal. False after skipping the trial.
bool lone_core_apply(struct trial *trial);
