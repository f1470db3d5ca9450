// Facts about the processor that bear on a measurement, and have no control.
#pragma once

#include "platform/base.h"

struct features {
    bool rtm_usable; // listed, and not made to abort always
    bool avx512;
    bool invariant_tsc;
    uint32_t microcode; // 0 if not known
};

extern struct features features;

void features_discover(void);

// Whether the APIC timer runs on below C1. It can be called before features_discover.
bool features_arat(void);
