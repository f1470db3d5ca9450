// What CPUID does not tell: the ways in which single Intel models differ from
// the rule. A model that is not listed is taken to follow it.
#pragma once

#include "platform/base.h"

enum quirk {
    QUIRK_BEFORE_NEHALEM = 1 << 0,  // no MSR_PLATFORM_INFO, SMI count or residency counters
    QUIRK_NEHALEM = 1 << 1,         // 133 MHz bus, ratio in bits 7:0, no RAPL
    QUIRK_SILVERMONT = 1 << 2,      // own bus clocks and ratio MSRs, voltage ids, energy in uJ
    QUIRK_AIRMONT = 1 << 3,         // a Silvermont with more bus clocks
    QUIRK_HIGHEST_DUTY = 1 << 4,    // of two siblings' duty cycles the highest wins
    QUIRK_CORE_CLOCKS = 1 << 5,     // each core has its own P-state
    QUIRK_MODULE_CLOCKS = 1 << 6,   // each L2 module has
    QUIRK_DRAM_UNIT_FIXED = 1 << 7, // DRAM energy counts 2^-16 J, whatever the unit MSR says
    QUIRK_PSYS_UNIT_JOULE = 1 << 8,
    QUIRK_STORE_MAY_NOT_WAKE = 1 << 9,    // MWAIT can miss the store that it monitors
    QUIRK_FLUSH_BEFORE_MONITOR = 1 << 10, // MONITOR may fail to arm on a cached line
    QUIRK_NO_UNCORE_MSR = 1 << 11,        // the uncore clock is fixed, or set through TPMI
    QUIRK_COARSE_APERF = 1 << 12,         // APERF and MPERF step once in 1024 clocks
};

bool has_quirk(enum quirk quirk);

// What one HWP level is worth on the P-cores of a hybrid; 0 if the model is not known.
unsigned quirk_hwp_level_khz(void);
