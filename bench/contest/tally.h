// What a thread spends in one kind of span, such as waiting: time, APERF and
// MPERF, and one performance event. Reading those takes hundreds of cycles, so
// tallies are kept only in a pass after the window.
#pragma once

#include "drivers/cpu/frequency.h"
#include "drivers/cpu/pmu.h"

struct tally_counts {
    uint64_t ticks, events;
    struct cycle_counts cycles;
};

struct tally {
    OWN_LINE struct tally_counts sum, opened;
    struct pmu_counter counter;
    bool calibrated;
    uint64_t empty_ticks, empty_events; // of a span with nothing in it; they are taken off
};

void tally_open(struct tally *tally);
void tally_close(struct tally *tally);

// Both take NULL. A span begins and ends on one processor.
ALWAYS_INLINE void span_begin(struct tally *tally)
{
    if (unlikely(tally))
        tally_open(tally);
}

ALWAYS_INLINE void span_end(struct tally *tally)
{
    if (unlikely(tally))
        tally_close(tally);
}

struct tally_counts tally_sum(const struct tally *tallies, unsigned count);
