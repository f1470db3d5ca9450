// Manual boost control on AMD family 15h. The processor keeps its fastest
// P-states to itself; told that it has none such, it lets software ask for them.
// It still refuses one that would exceed its power limit.
#pragma once

#include "platform/base.h"

// Takes the boosted states over, and leaves every processor at the base frequency.
// The TSC may then run faster, and machine.tsc_hz follows it. The journal must
// be empty. Returns NULL, or why it cannot.
const char *amd_boost_take(void);

// Restores the journal and gives the states back. It does nothing if none were taken.
void amd_boost_give_back(void);
