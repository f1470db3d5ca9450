// The processor's drivers as a whole, and the parts that locks and the
// measuring loop use.
#pragma once

#include "platform/ops.h"

// Identifies the processor, finds the topology, and probes every facility.
void power_discover(void);

// The base frequency (of the P-cores, on a hybrid); 0 where it is not known.
double power_base_mhz(void);

// Puts every register that a driver changed back as it was found, on every
// processor. The runner calls it after each repeat, a failed one too.
void power_restore(void);
