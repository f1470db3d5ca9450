// The effective frequency, from IA32_APERF and IA32_MPERF.
#pragma once

#include "platform/base.h"

// A reading, or a sum of differences between readings.
struct cycle_counts {
    uint64_t aperf, mperf;
};

void frequency_discover(void);

// False unless the counters exist and were seen to move.
bool frequency_measurable(void);

// The calling processor's counters.
struct cycle_counts frequency_read(void);

// The mean frequency while awake; NaN if the counters did not move.
double frequency_mhz(struct cycle_counts elapsed);

// Keeps the calling processor busy for a time, and gives its mean frequency.
double frequency_sample(uint64_t us);

static inline void frequency_add_since(struct cycle_counts *sum, struct cycle_counts start)
{
    struct cycle_counts now = frequency_read();
    sum->aperf += now.aperf - start.aperf;
    sum->mperf += now.mperf - start.mperf;
}
