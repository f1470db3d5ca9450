// What only ring 0 can do. Nothing asks for an interrupt without machine.privileged.
#include "platform/overflow.h"
#include "platform/system_call.h"

bool system_call_timed(void (*service)(const void *argument), const void *argument, uint64_t *ticks)
{
    (void)service, (void)argument;
    *ticks = 0;
    return false;
}

void cpu_await_overflow(void (*handler)(void))
{
    if (handler)
        panic("a process cannot take a counter's interrupt");
}
