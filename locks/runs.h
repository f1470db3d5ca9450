// Short-term fairness: the runs of critical sections that one thread has in a row. Each writing
// section reads the count of those before it, so a thread whose last one left another number knows
// that a new run begins. Within a run that is one comparison.
#pragma once

#include "platform/base.h"

struct runs {
    uint64_t start; // the count at which the latest run began
    uint64_t begun, longest;
};

// No section finds this count, so the next begins a run.
#define NO_RUN UINT64_MAX

// Of all runs so far. `end` is the count that the latest has reached.
ALWAYS_INLINE uint64_t runs_longest(const struct runs *runs, uint64_t end)
{
    return MAX(runs->longest, end - runs->start);
}

ALWAYS_INLINE void runs_begin(struct runs *runs, uint64_t end_of_last, uint64_t count)
{
    runs->longest = runs_longest(runs, end_of_last);
    runs->start = count;
    runs->begun++;
}

ALWAYS_INLINE bool run_continues(uint64_t count, uint64_t end)
{
    return likely(count == end);
}

// After a thread's section that found `count`. The thread keeps `end`.
ALWAYS_INLINE void runs_note(struct runs *runs, uint64_t *end, uint64_t count)
{
    if (!run_continues(count, *end))
        runs_begin(runs, *end, count);
    *end = count + 1;
}
