// Work that is neither cpu_work nor an access to shared memory.
#pragma once

#include "platform/ops.h"

// So many turns of a loop around one NOP: of one byte, or of three (0F 1F 00).
PLATFORM_OP void cpu_nops(uint64_t turns);
PLATFORM_OP void cpu_long_nops(uint64_t turns);

// Tells a virtual platform that plain C, which it cannot time, has just done
// about this much work. On a processor it is nothing.
PLATFORM_OP void cpu_charge(uint64_t cycles);

#ifndef PLATFORM_VIRTUAL
PLATFORM_OP void cpu_nops(uint64_t turns)
{
    if (turns)
        __asm__ volatile(".p2align 4; 1: nop; dec %0; jnz 1b" : "+r"(turns)::"cc");
}

PLATFORM_OP void cpu_long_nops(uint64_t turns)
{
    if (turns)
        __asm__ volatile(".p2align 4; 1: nopl (%%rax); dec %0; jnz 1b" : "+r"(turns)::"cc");
}

PLATFORM_OP void cpu_charge(uint64_t cycles)
{
    (void)cycles;
}
#endif
