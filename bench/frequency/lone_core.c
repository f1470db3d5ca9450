#include "bench/frequency/lone_core.h"

#include "drivers/cpu/pstate.h"
#include "platform/machine.h"

bool lone_core_choose(struct window *window, unsigned *cpu)
{
    *cpu = trial_number(window->trial, "cpu");
    window->cpus = cpu;
    window->cpu_count = 1;
    return *cpu < machine.cpu_count ||
           trial_skip(window->trial, "this machine has no processor %u, only 0 to %u", *cpu,
                      machine.cpu_count - 1);
}

void lone_core_free_clock(unsigned cpu)
{
    for (unsigned other = 0; other < machine.cpu_count; other++) {
        struct pstate_request slow;
        if (other != cpu && pstate_domain(other) == pstate_domain(cpu) &&
            !pstate_resolve(other, (struct pstate_name){.kind = PSTATE_SLOW}, &slow))
            journal_queue(other, slow.changes[0]);
    }
}

bool lone_core_apply(struct trial *trial)
{
    const char *problem = journal_apply();
    return !problem || trial_skip(trial, "%s", problem);
}
