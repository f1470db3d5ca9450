// A time series of the work rate. A probe is a short chain of dependent
// cycles, so the time that it takes shows the core's clock at that moment.
// There is one trace, for one processor at a time.
#pragma once

#include "platform/base.h"

#define WATCH_PARAM(fallback, help) \
    { \
        "watch", &duration_type, fallback, help, .min = 100000, .max = 100000000, .scenario = true \
    }

// A smaller change of the rate is no step. P-states lie 1.7% apart at 6 GHz.
#define LEAST_STEP 0.015

// Consecutive probes.
struct span {
    unsigned first, end;
};

// Empties the trace, and sizes its probes so that it holds one and a half times
// `watch_ns`. Without `gapless`, a probe's time leaves out what ran before it.
void trace_begin(uint64_t watch_ns, bool gapless);

// Probes for a time. `between`, unless NULL, runs before each probe.
struct span trace_record(uint64_t ticks, void (*between)(const void *), const void *argument);

// Adds a probe that began `at` ticks into the trace, which must have room. Returns their number.
unsigned trace_append(uint64_t at, uint64_t took);

// The TSC at the start of a probe, and the ticks that it took.
uint64_t trace_tsc(unsigned probe);
double trace_took(unsigned probe);

// What a probe takes: on average, and with stray long ones left aside.
double trace_mean(struct span span);
double trace_level(struct span span);

// How far a probe lies from that level, on average.
double trace_scatter(struct span span);

// The last quarter of its time, where a change must be over.
struct span span_tail(struct span span);

// Where the probes go from one side of `threshold` to the other: the first probe
// after the split that best parts the two. Each has a say as large as its distance,
// since a coarse TSC puts many on the wrong side. That of a stray one is limited,
// unless the clock is stopped `in_bursts`, when those are all that there is to see.
unsigned trace_crossing(struct span span, double threshold, bool rising, bool in_bursts);

// The rate of work over one run of that many cycles.
double trace_clock_mhz(uint64_t cycles);
