#include "drivers/cpu/power.h"

#include "drivers/cpu/cstate.h"
#include "drivers/cpu/frequency.h"
#include "drivers/cpu/journal.h"
#include "drivers/cpu/processor.h"
#include "drivers/cpu/topology.h"

void power_discover(void)
{
    processor_identify();
    topology_discover();
    journal_start();
    frequency_discover();
    cstate_discover();
}

double power_base_mhz(void)
{
    return bits(cpuid(0x16, 0).eax, 15, 0);
}

void power_restore(void)
{
    journal_restore();
    cstate_set_idle(cstate_halt());
}
