#include "bench/messages/neighbours.h"

#include <string.h>

#include "drivers/cpu/topology.h"
#include "platform/machine.h"

// The workers, with room for more. NULL if the trial has failed.
static unsigned *widen(struct window *window, unsigned more)
{
    unsigned *cpus =
        trial_alloc(window->trial, ANY_NODE, (window->cpu_count + more) * sizeof *cpus);
    if (cpus)
        window->cpus = memcpy(cpus, window->cpus, window->cpu_count * sizeof *cpus);
    return cpus;
}

bool neighbours_add_siblings(struct window *window, unsigned count)
{
    unsigned *cpus = widen(window, count);
    for (unsigned i = 0; cpus && i < count; i++) {
        unsigned core = topology.cpus[cpus[i]].core, sibling = 0;
        while (sibling < machine.cpu_count &&
               (sibling == cpus[i] || topology.cpus[sibling].core != core))
            sibling++;
        if (sibling == machine.cpu_count)
            return trial_skip(window->trial, "processor %u has no SMT sibling", cpus[i]);
        if (window_workers_on(window, core) > 1)
            return trial_skip(window->trial, "the placement uses processor %u's SMT sibling",
                              cpus[i]);
        cpus[window->cpu_count++] = sibling;
    }
    return cpus;
}

bool neighbours_add_core(struct window *window)
{
    unsigned *cpus = widen(window, 1);
    for (unsigned anywhere = 0; cpus && anywhere < 2; anywhere++) {
        for (unsigned cpu = 0; cpu < machine.cpu_count; cpu++) {
            const struct cpu_place *place = &topology.cpus[cpu];
            if (!window_workers_on(window, place->core) &&
                (anywhere || place->package == topology.cpus[cpus[0]].package)) {
                cpus[window->cpu_count++] = cpu;
                return true;
            }
        }
    }
    return trial_skip(window->trial, "no core is free to watch the channels");
}
