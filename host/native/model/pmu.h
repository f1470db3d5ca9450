// The performance counters. docs/frequency.md says which events they know.
#pragma once

#include "host/native/model/msr.h"

#pragma GCC visibility push(hidden)

extern const struct msr_rule intel_pmu_msrs[], amd_pmu_msrs[];

#pragma GCC visibility pop
