// Starting the other processors.
#pragma once

#include "kernel/cpu.h"

// Whether any enabled processor's id is beyond an xAPIC's reach.
bool smp_needs_x2apic(void);

// Starts every enabled processor of the MADT, and fills in `cpus` and machine.cpu_count. The
// caller becomes processor 0. One that does not start costs a warning.
void smp_start(void);

// Where boot/entry.asm brings a starting processor, once it has taken smp_stack.
_Noreturn void smp_enter(void);
