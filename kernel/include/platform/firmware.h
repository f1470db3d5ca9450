// What the firmware says about processors, and what it lets us switch off.
// Platforms without firmware tables answer "nothing" to everything.
#pragma once

#include "platform/base.h"

// One entry of _PSS.
struct firmware_pstate {
    uint32_t mhz, power_mw, latency_us;
    uint64_t control, status;
};

// One entry of _CST.
struct firmware_cstate {
    unsigned type; // ACPI's C1 to C3
    enum { FIRMWARE_HLT, FIRMWARE_MWAIT, FIRMWARE_PORT } entry;
    uint32_t argument; // the MWAIT hint, or the port to read
    uint32_t latency_us, power_mw;
};

// The levels of _CPC. Zero where the firmware gives none, or names a register
// that the P-state driver reads itself.
struct firmware_cppc {
    uint32_t highest, nominal, lowest_nonlinear, lowest;
    uint32_t nominal_mhz, lowest_mhz;
};

struct firmware_cpu {
    const struct firmware_pstate *pstates; // fastest first
    unsigned pstate_count;
    const struct firmware_cstate *cstates;
    unsigned cstate_count;
    bool has_cppc;
    struct firmware_cppc cppc;
    bool has_domain; // _PSD: processors with one number share a clock
    uint32_t domain;
};

// Never NULL.
const struct firmware_cpu *firmware_cpu(unsigned cpu);
