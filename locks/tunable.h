// A number that a lock or a waiting policy takes from the plan.
#pragma once

#include "platform/base.h"

// Arrays of these end with an entry that has no name. Those that share a name
// share the parameter, and so must agree in all but their help.
struct tunable {
    const char *name;
    enum { TUNABLE_COUNT, TUNABLE_TIME } kind;
    uint64_t fallback, min, max; // times in nanoseconds
    const char *help;
};

#define TUNABLES_MAX 4 // for one lock or policy
