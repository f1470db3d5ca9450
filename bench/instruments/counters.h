// For an experiment that has an event parameter of its own.
#pragma once

#include "bench/trial.h"
#include "drivers/cpu/pmu.h"

extern const struct param_type event_type; // none, cycles, llc-misses, r412e

// Claims a counter for the parameter's event. For `none` the counter's msr is 0.
// False after skipping the trial.
bool counters_claim(struct trial *trial, const char *param, struct pmu_counter *counter);
