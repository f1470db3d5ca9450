// Putting a thread's power profile in force on a processor.
#pragma once

#include "drivers/cpu/state_switch.h"
#include "platform/thread.h"

struct power_profile {
    const struct state_switch *const *layers[STATE_LAYERS];
};

// The writes that hold on a processor now, one for each register.
struct state_in_force {
    unsigned count;
    const struct state_write *writes[STATE_LAYERS * STATE_WRITES_MAX];
};

// Writes only the registers for which the profile differs. True if there were any.
bool power_profile_apply(const struct power_profile *profile, unsigned cpu,
                         struct state_in_force *in_force);
