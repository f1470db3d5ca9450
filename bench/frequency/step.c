#include "bench/frequency/step.h"

#define LEAST_HALT 1.5 // times a probe in the slower state
#define NEAR_PROBES 16 // how far a coarse TSC can put the crossing before the halt
#define LEAST_BURST 2  // times the quickest probe

// The mean probe over whole periods of the modulation, since a part of one would
// pass for a step. Raises *period_ticks to their length.
static double modulated_level(struct span span, double *period_ticks)
{
    double quickest = trace_took(span.first);
    for (unsigned probe = span.first; probe < span.end; probe++)
        quickest = MIN(quickest, trace_took(probe));
    struct span whole = {0};
    unsigned bursts = 0;
    for (unsigned probe = span.first; probe < span.end; probe++)
        if (trace_took(probe) > LEAST_BURST * quickest)
            *(bursts++ ? &whole.end : &whole.first) = probe + 1;
    if (bursts < 2)
        return trace_mean(span);
    double mean = trace_mean(whole);
    *period_ticks = MAX(*period_ticks, mean * (whole.end - whole.first) / (bursts - 1));
    return mean;
}

static void take_halt(struct step *step, struct span after, double old, double new)
{
    unsigned longest = after.first;
    for (unsigned probe = after.first; probe < MIN(step->probe + NEAR_PROBES, after.end); probe++)
        if (trace_took(probe) > trace_took(longest))
            longest = probe;
    bool halted = trace_took(longest) > LEAST_HALT * MAX(old, new);
    step->halt_ticks = halted ? trace_took(longest) - (old + new) / 2 : 0;
    if (halted)
        step->probe = MAX(step->probe, MIN(longest + 1, after.end - 1));
}

struct step step_find(struct span before, struct span after, bool modulated)
{
    struct span tail = span_tail(after);
    double period_ticks = 0;
    double old = modulated ? modulated_level(before, &period_ticks) : trace_level(before);
    double new = modulated ? modulated_level(tail, &period_ticks) : trace_level(tail);
    struct step step = {.halt_ticks = __builtin_nan(""),
                        .resolution_ticks = MAX(MAX(old, new), period_ticks)};
    if (MAX(old, new) < (1 + LEAST_STEP) * MIN(old, new))
        return step;
    step.probe = trace_crossing(after, (old + new) / 2, new > old, modulated);
    step.found = step.probe < tail.first; // else the new rate had not settled
    if (step.found && !modulated)
        take_halt(&step, after, old, new);
    return step;
}
