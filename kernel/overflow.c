#include "kernel/overflow.h"

#include "drivers/board/apic.h"

static void (*overflow_handler)(void);

void cpu_await_overflow(void (*handler)(void))
{
    if (handler)
        overflow_handler = handler;
    apic_set_performance_interrupt(handler);
}

void overflow_take_interrupt(void)
{
    apic_set_performance_interrupt(false); // Intel's entry masks itself, and AMD's does not
    apic_end_interrupt();
    if (overflow_handler)
        overflow_handler();
}
