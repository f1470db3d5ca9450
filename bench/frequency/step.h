// Finds the change of speed that a request has caused, in a gapless trace.
#pragma once

#include "bench/frequency/trace.h"

struct step {
    bool found;
    unsigned probe;          // the first at the new rate
    double halt_ticks;       // the longest standstill on the way there; NaN for a modulated clock
    double resolution_ticks; // set even if nothing is found
};

// `before` ends with the request, and `after` begins with it. A `modulated`
// clock runs at full speed, and is stopped in bursts.
struct step step_find(struct span before, struct span after, bool modulated);
