// C-states: the ways in which a processor can sleep, and their names.
#pragma once

#include "platform/cpus.h"

// What can be used here and now: `mwait` is false without machine.privileged.
struct sleep_features {
    bool mwait, mwait_interrupt_break, mwaitx, umwait;
    bool store_may_not_wake;   // the waker must send an IPI too
    bool flush_before_monitor; // MONITOR needs cpu_flush_line first
};

extern struct sleep_features sleep_features;

#define CSTATES_MAX 128

struct cstate {
    struct idle_method method;
    char name[8];        // the model's name for it, else ACPI's; empty if neither has one
    unsigned acpi_type;  // 1 to 3 if _CST lists it
    unsigned latency_us; // from _CST
};

struct cstates {
    bool has_monitor;         // CPUID lists MONITOR and MWAIT
    uint32_t substates;       // EDX of leaf 5: four bits for each of MWAIT's C0 to C7
    bool timer_always_runs;   // the APIC timer and the TSC go on below C1
    const char *mwait_absent; // why sleep_features.mwait is false
    unsigned count;
    struct cstate list[CSTATES_MAX]; // those that can be used: hints in order, then ports
};

extern struct cstates cstates;

void cstate_discover(void);

// The hints that leaf 5 lists, reading each count n as sub-states 0 to n-1.
// Returns how many there are.
unsigned cstate_listed_hints(uint8_t hints[CSTATES_MAX]);

// These give NULL if there is none. Names are compared without regard to case.
const struct cstate *cstate_by_hint(uint32_t hint);
const struct cstate *cstate_by_name(const char *name);

const struct cstate *cstate_halt(void);

// The deepest from which a timer can wake the processor.
const struct cstate *cstate_deepest(void);

// Deeper than C1 and C1E: the core's clocks stop.
bool cstate_is_deep(const struct cstate *state);

struct cstate_text {
    char text[32];
};

// Such as "C6 (0x20)", "0x21", "C2 (port 0x414)" or "HLT".
struct cstate_text cstate_text(const struct cstate *state);

// Puts every idle processor to sleep in this state.
void cstate_set_idle(const struct cstate *state);
