// A process can neither raise SMIs nor have timer interrupts of its own. Points
// that ask for them are skipped before it comes to this.
#include "platform/cpus.h"
#include "platform/smi_source.h"

bool firmware_smi_port(struct smi_port *found)
{
    (void)found;
    return false;
}

void cpu_call_at(uint64_t tsc, void (*handler)(void))
{
    (void)tsc, (void)handler;
    panic("there are no timer interrupts under Linux");
}

void cpu_set_tick(uint64_t period_us, void (*handler)(void))
{
    cpu_call_at(period_us, handler);
}
