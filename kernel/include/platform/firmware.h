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
    unsigned pstate_limit; // _PPC: the firmware would like no entry before this one used
    const struct firmware_cstate *cstates;
    unsigned cstate_count;
    bool has_cppc;
    struct firmware_cppc cppc;
    bool has_domain; // _PSD: processors with one number share a clock
    uint32_t domain;
};

// Never NULL.
const struct firmware_cpu *firmware_cpu(unsigned cpu);

// An ACPI table as it lies in memory, header and all.
struct firmware_table {
    char signature[5];
    const uint8_t *bytes;
    uint32_t length;
};

// The tables in the order they were loaded, those that AML loaded included;
// false past the last. Licence keys (MSDM, SLIC) and the root tables are left out.
bool firmware_table(unsigned index, struct firmware_table *table);

// Names of the chipset's SMI sources, separated by spaces. A source that was
// found off is in neither list.
struct smi_masking {
    char masked[192];
    char locked[192]; // still on
};

// Switches off every SMI source that lets itself be. False, with nothing
// changed, where the chipset is unknown or out of reach.
bool firmware_mask_smis(struct smi_masking *masking);

// Switches on again what firmware_mask_smis switched off, and nothing else.
// False if something stayed off.
bool firmware_restore_smis(void);
