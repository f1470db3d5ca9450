// The core performance counters, fixed and programmable, of Intel and AMD.
#pragma once

#include "platform/base.h"

enum pmu_event_id {
    PMU_NONE,
    PMU_INSTRUCTIONS,
    PMU_CYCLES,
    PMU_REFERENCE_CYCLES,
    PMU_LLC_REFERENCES,
    PMU_LLC_MISSES,
    PMU_BRANCHES,
    PMU_BRANCH_MISSES,
    PMU_LICENSE0, // cycles at each AVX licence level
    PMU_LICENSE1,
    PMU_LICENSE2,
    PMU_LICENSE_THROTTLE, // cycles slowed while a licence is awaited
    PMU_FP_256,           // floating-point instructions of that width; an FMA counts twice
    PMU_FP_512,
    PMU_RTM_STARTS,
    PMU_RTM_COMMITS,
    PMU_RTM_ABORTS,
    PMU_RAW,
};

struct pmu_event {
    enum pmu_event_id id;
    uint64_t raw; // for PMU_RAW: the select register's bits, within PMU_RAW_BITS
};

// Event, unit mask, edge, invert, counter mask, and AMD's upper event bits.
#define PMU_RAW_BITS UINT64_C(0xFFF84FFFF)

// As plans name it; NULL from PMU_RAW on.
const char *pmu_event_name(size_t id);

// The event's select bits on this processor; 0 if it is not known to have it.
uint64_t pmu_event_code(struct pmu_event event);

struct pmu_counter {
    uint32_t msr;        // 0 for a counter that was never claimed: it reads 0
    uint32_t select_msr; // 0 for a fixed counter
    uint64_t select, mask;
    uint64_t global_bit; // in the global control and status registers
};

// Makes a counter count the event on every processor, until power_restore.
// Processor 0 calls it, outside a task. Returns NULL, or why it cannot.
const char *pmu_claim(struct pmu_event event, struct pmu_counter *counter);

// The calling processor's count. It starts anywhere and wraps, so subtract with pmu_since.
uint64_t pmu_read(const struct pmu_counter *counter);

static inline uint64_t pmu_since(const struct pmu_counter *counter, uint64_t earlier)
{
    return (pmu_read(counter) - earlier) & counter->mask;
}

// Errata of several models ask for no shorter period.
#define PMU_LEAST_PERIOD 128

// Inside a task, for a programmable counter: calls the handler once, as
// platform/overflow.h says, after `events` more (fewer than 2^31). It resets the count.
void pmu_arm(const struct pmu_counter *counter, uint32_t events, void (*handler)(void));

// The counter counts on. The handler calls this, and so does a task that is still armed at its end.
void pmu_disarm(const struct pmu_counter *counter);

// For power_restore, once the journal has put the registers back.
void pmu_forget_claims(void);
