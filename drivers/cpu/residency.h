// Intel's counters of the time that a core or a package has spent in each C-state.
#pragma once

#include "drivers/cpu/cstate.h"

enum resident_state {
    CORE_C3,
    CORE_C6,
    CORE_C7,
    PACKAGE_C2,
    PACKAGE_C3,
    PACKAGE_C6,
    PACKAGE_C7,
    PACKAGE_C8,
    PACKAGE_C9,
    PACKAGE_C10,
    RESIDENT_STATES,
};

// A reading, or a sum of differences between readings. All count TSC ticks.
struct residency {
    uint64_t tsc;
    uint64_t ticks[RESIDENT_STATES];
};

void residency_discover(void);

// Such as "C6".
const char *residency_name(enum resident_state state);

// Whether any of the states from `first` to `last` is counted.
bool residency_counted(enum resident_state first, enum resident_state last);

// Those of the calling processor's core and package.
struct residency residency_read(void);
void residency_add_since(struct residency *sum, const struct residency *start);

// The share of the time in the states from `first` to `last`; NaN if none is counted.
double residency_share(const struct residency *elapsed, enum resident_state first,
                       enum resident_state last);

// The share of the time in the core states that a request for this deep C-state
// should reach; NaN if none of them is counted.
double residency_share_of(const struct residency *elapsed, const struct cstate *state);
