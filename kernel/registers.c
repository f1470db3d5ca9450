// CPUID and ports. The MSR accesses are in vectors.asm, and PCI is in drivers/board/pci.c.
#include "platform/registers.h"

#include "platform/energy.h"

struct cpuid cpu_cpuid(uint32_t leaf, uint32_t subleaf)
{
    struct cpuid result;
    __asm__ volatile("cpuid"
                     : "=a"(result.eax), "=b"(result.ebx), "=c"(result.ecx), "=d"(result.edx)
                     : "a"(leaf), "c"(subleaf));
    return result;
}

uint32_t port_read(uint16_t port, unsigned bytes)
{
    uint32_t value = 0;
    if (bytes == 1)
        __asm__ volatile("inb %1, %b0" : "+a"(value) : "d"(port) : "memory");
    if (bytes == 2)
        __asm__ volatile("inw %1, %w0" : "+a"(value) : "d"(port) : "memory");
    if (bytes == 4)
        __asm__ volatile("inl %1, %0" : "+a"(value) : "d"(port) : "memory");
    return value;
}

void port_write(uint16_t port, unsigned bytes, uint32_t value)
{
    if (bytes == 1)
        __asm__ volatile("outb %b0, %1" ::"a"(value), "d"(port) : "memory");
    if (bytes == 2)
        __asm__ volatile("outw %w0, %1" ::"a"(value), "d"(port) : "memory");
    if (bytes == 4)
        __asm__ volatile("outl %0, %1" ::"a"(value), "d"(port) : "memory");
}

// With the MSRs at hand, the RAPL driver reads energy itself.
const struct os_energy_counter *os_energy_counter(unsigned index)
{
    (void)index;
    return NULL;
}

bool os_energy_read_uj(unsigned index, uint64_t *energy_uj)
{
    (void)index;
    *energy_uj = 0;
    return false;
}
