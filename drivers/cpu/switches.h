// Intel's on/off controls: forced idling, and what the processor does with a
// request for a C-state.
#pragma once

#include "platform/base.h"

enum power_switch {
    SWITCH_HDC,           // hardware duty cycling
    SWITCH_C1E_PROMOTION, // C1 becomes C1E
    SWITCH_DEMOTION,      // deep C-states become C1 or C3 when sleeps have been short
    SWITCH_COUNT,
};

struct switch_state {
    const char *absent; // why it cannot be switched; NULL if it can
    bool known, found_on;
};

extern struct switch_state switches[SWITCH_COUNT];

void switches_discover(void);

// As plans name it.
const char *switch_name(enum power_switch which);

// Queues the change for every processor.
void switch_queue(enum power_switch which, bool on);

// The TSC ticks for which HDC has stalled the calling processor.
uint64_t hdc_stalled_ticks(void);
