// platform/plain_work.h. A turn of either NOP loop takes a cycle.
#include "platform/plain_work.h"

void cpu_nops(uint64_t turns)
{
    cpu_work(0, turns);
}

void cpu_long_nops(uint64_t turns)
{
    cpu_work(0, turns);
}

void cpu_charge(uint64_t cycles)
{
    cpu_work(0, cycles);
}
